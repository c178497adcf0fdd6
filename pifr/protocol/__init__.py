"""Protocol files: what they may say, and reading and writing them."""
