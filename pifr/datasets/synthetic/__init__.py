"""Synthetic heads: the demo's data, and stand-ins for the licensed datasets."""

from pifr.datasets.synthetic.heads import heads_folder, read_heads

__all__ = ["heads_folder", "read_heads"]
