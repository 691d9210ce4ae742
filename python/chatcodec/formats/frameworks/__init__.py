"""The formats of frameworks and data sets. These store a history, and send nothing."""
