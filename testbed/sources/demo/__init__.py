"""The demo study, whose clips are drawn and scored on the spot."""
