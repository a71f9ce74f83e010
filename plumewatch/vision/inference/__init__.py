"""A model's files, and running its networks."""
