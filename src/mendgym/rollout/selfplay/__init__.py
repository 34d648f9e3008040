"""A breaker against a repairer: the play and its scoring. No model is needed."""
