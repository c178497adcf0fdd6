"""Finding, importing and aligning facial landmarks."""
