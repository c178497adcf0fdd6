"""Protocols, their splits, the runner and its cache."""
