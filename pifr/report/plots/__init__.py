"""Plots of a result, and the pictures that they and the papers' figures are drawn as."""
