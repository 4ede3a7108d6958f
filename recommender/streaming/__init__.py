"""The adaptive player: a ladder of rungs, a rule that picks one, and two links that carry it."""
