"""Names for the arrays that the library passes round."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs erase dtypes, so these document intent rather than enforce it.
Pixels = NDArray[Any]
"""uint8, height x width x channels. Three channels are in OpenCV's order: blue, green, red."""

Plane = NDArray[Any]
"""float32, height x width."""

Channels = NDArray[Any]
"""uint8, channels x height x width: a network's input, in the order of its data model."""

Fixed = NDArray[Any]
"""int16, height x width: fractions of a grey level."""

Vector = NDArray[Any]
"""Floats along one axis."""
