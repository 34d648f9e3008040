"""Using the objects of another process, which may be hostile."""
