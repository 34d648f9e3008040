"""Drift: scripts whose use of a library no longer matches the library."""
