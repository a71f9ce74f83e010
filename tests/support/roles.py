"""The sets of people and tokens that the tables of routes name."""

ADMIN = {"admin"}
OPERATORS = ADMIN | {"operator", "limited operator"}
NETWORK_CURATORS = ADMIN | {"curator"}
CURATORS = NETWORK_CURATORS | {"limited curator"}
PEOPLE = OPERATORS | CURATORS
UNLIMITED = NETWORK_CURATORS | {"operator"}
CAMERA = {"camera"}
ANYONE = PEOPLE | CAMERA | {"stranger"}
NOBODY = set()
