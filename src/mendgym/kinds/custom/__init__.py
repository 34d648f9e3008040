"""Tasks that a user's own environment plays."""
