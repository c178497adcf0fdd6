"""A result's attempts, and the figures, intervals and tests that follow from them."""
