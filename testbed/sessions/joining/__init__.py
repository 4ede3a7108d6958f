"""Who may take part, in which arm, how they withdraw, and who is paid."""
