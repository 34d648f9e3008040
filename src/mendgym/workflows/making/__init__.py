"""Making tasks: from built-in code, from a user's own, and from public data sets."""
