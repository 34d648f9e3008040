"""Runs of self-play, and its dry run."""
