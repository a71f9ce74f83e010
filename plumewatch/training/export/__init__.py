"""From trained weights to a model that runs without torch."""
