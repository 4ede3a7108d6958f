"""NFMF and llmQoS. Every module here but `settings` needs torch."""
