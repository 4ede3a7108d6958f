"""Delivery: what playback each view gets, and what a policy may expect of it."""
