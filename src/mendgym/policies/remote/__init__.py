"""Models behind a server. They reply, and cannot be trained."""
