"""A researcher's own policy: what it is told, and how it is asked."""
