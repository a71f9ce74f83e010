"""How long work tells its caller what is going on."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is done, and how much there is."""


Notify = Callable[[str], None]
