"""Reading and writing files: artifacts, tables and downloads."""
