"""The run folder, and the records that it holds."""
