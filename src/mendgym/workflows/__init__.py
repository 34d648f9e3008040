"""What users do with mendgym. The package itself exports these functions."""
