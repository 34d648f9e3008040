"""Models that run in this process, and so can be trained."""
