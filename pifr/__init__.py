"""Benchmarks for pose-invariant face and object recognition."""

__version__ = "0.1.0"
