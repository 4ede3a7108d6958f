"""From a dataset to the sessions and views that are analysed."""
