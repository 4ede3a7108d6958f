"""The default model: evidence about a cell, weighed by small networks and by boosted trees."""
