"""mendgym inside other trainers."""
