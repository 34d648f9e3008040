"""Policy and environment together make trajectories."""
