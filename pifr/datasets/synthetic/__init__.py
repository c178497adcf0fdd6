"""Synthetic heads: the demo's data, and stand-ins for the licensed datasets."""
