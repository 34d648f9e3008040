"""Running tests, and deciding what a set of changes earns."""
