"""Intervals and tests in which the participant is the unit."""
