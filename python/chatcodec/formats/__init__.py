"""Documents to messages and back, in every format."""
