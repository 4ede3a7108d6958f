"""The page that sets the paper's figures beside those that its public data gives."""
