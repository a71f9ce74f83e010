"""Kept sequences, and the editor for their labels."""
