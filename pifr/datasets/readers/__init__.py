"""One reader for each dataset that pifr knows by name."""
