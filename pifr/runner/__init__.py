"""Plans, and the loop that runs them from the images to a result."""
