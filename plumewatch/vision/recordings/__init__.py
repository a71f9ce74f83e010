"""Recorded footage: its views, and when each frame was taken."""
