"""Collectors hear each step of the loop, and measure or record it."""
