"""What each format means. `interface` says what a format is, and `table` lists them."""
