"""pifr beside its alternatives. `python -m benchmarks --help` says how to run them."""
