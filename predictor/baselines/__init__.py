"""The classic predictors: means, neighbourhoods and matrix factorisation."""
