"""Versions of the labelled data, and its way in and out."""
