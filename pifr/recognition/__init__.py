"""Enrolling people, and naming the people in new images."""
