"""The parts of the grader: what counts as the same result, and the hidden databases."""
