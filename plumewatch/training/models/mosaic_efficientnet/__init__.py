"""Paper B: an EfficientNet that judges each cell of a 7x7 mosaic from the whole frame."""
