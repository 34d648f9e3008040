"""The episode, and the tools that it offers."""
