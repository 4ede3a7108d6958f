"""Simulated viewers on the live site's own policies: one run, a sweep, or a study plan."""
