"""Runs the detector on stored frames, and stores what it finds."""
