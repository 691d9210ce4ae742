"""What the formats of frameworks and data sets share. These store a history, and send nothing."""
