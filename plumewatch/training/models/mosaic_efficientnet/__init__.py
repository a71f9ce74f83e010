"""Mosaic EfficientNet (paper B): it scores each cell of a 7x7 mosaic from the whole frame."""
