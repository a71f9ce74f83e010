"""The supply of training samples."""
