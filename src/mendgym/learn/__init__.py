"""Turning trajectories into better weights."""
