"""One reader per layout, each giving the same sample table."""
