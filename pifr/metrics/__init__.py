"""Scores in, figures out."""
