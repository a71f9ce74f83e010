"""A view's memory, and the input channels that it gives the networks."""
