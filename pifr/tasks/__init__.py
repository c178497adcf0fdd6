"""What is tested: identification or verification."""
