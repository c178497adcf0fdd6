"""Readers for the layouts of users' own data."""
