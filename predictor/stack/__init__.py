"""The default model: evidence about a cell, weighed by a network and by boosted trees."""
