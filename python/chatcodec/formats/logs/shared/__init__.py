"""What the logs have in common."""
