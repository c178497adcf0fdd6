"""What users would write without pifr. Nothing here imports it, so that each file can be timed as a script."""
