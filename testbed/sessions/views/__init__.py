"""One view: choosing its video, what it offers, and the record of how it played."""
