"""The default model: evidence about a cell, turned into a distribution by small networks."""
