"""Maths problems with one right answer."""
