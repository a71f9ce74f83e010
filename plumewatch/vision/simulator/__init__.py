"""A made-up camera network in made-up hills, for the demo and the tests. It is no evidence of accuracy."""
