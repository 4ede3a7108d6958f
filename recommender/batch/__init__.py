"""A batch of sessions at one step: their state, their slates, and what came of them."""
