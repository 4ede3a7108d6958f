"""What measured cells say about another cell: low-rank models, groups and neighbours."""
