"""Methods: arrays in, arrays out. `pifr.methods.step` states the interface."""
