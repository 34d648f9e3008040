"""Things that reply to conversations."""
