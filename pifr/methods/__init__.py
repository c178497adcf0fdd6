"""Methods: arrays in, arrays out. `pifr.chain.step` states the interface."""
