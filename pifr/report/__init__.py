"""Results in; tables and plots out."""
