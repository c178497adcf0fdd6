"""Trained networks on the test sets of deep face recognition. Nothing here learns anything but a threshold."""
