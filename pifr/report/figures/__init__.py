"""The papers' figures. The TOML files here say which images each one takes."""
