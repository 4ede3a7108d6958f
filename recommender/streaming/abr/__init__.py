"""The rules by which the player picks each segment's rung."""
