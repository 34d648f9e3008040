"""Package tasks: one function of a real package, judged by the package's own tests."""
