"""Python programs to repair or to write."""
