"""Turns the pictures of a camera that sweeps into those of fixed views, its sectors."""
