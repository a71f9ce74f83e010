"""Labelled sequences as files: the formats that are read and written, versions, and splits."""
