"""Frames, and the stretches of them that are kept together."""
