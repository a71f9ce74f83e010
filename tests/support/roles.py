"""The sets of people and tokens that the tables of routes name."""

ADMIN = {"admin"}
OPERATORS = ADMIN | {"operator", "limited operator"}
NETWORK_CURATORS = ADMIN | {"curator"}
CURATORS = NETWORK_CURATORS | {"limited curator"}
VIEWERS = {"viewer", "limited viewer"}
"""They never write, whatever set a table names as a route's writers."""
PEOPLE = OPERATORS | CURATORS | VIEWERS
UNLIMITED = NETWORK_CURATORS | {"operator", "viewer"}
CAMERA = {"camera"}
ANYONE = PEOPLE | CAMERA | {"stranger"}
NOBODY = set()
