"""Historian tables and files, all through one normaliser. Nothing here knows the store."""
