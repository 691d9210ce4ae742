"""What the providers share, above all the plan that each writer serializes."""
