"""`fix`: repairing a user's own query, file or repository."""
