"""Which channels a network is fed, and in what order."""

import math

PAST = ("past-1", "past-2", "past-3", "past-4")
_CHANGE = ("red", "green", "blue", "recent", "medium", "settled", "tint", "unrest", *PAST)
DATA_MODELS: dict[str, tuple[str, ...]] = {
    "change": _CHANGE,
    "change-temporal": (*_CHANGE, "short", "long"),
    "rgb": ("red", "green", "blue"),
    "temporal": ("blue", "short", "long"),
    "rgb-temporal": ("red", "green", "blue", "short", "long"),
    "rgb-distance": ("red", "green", "blue", "distance"),
    "rgb-temporal-distance": ("red", "green", "blue", "short", "long", "distance"),
    "rgb-foreground": ("red", "green", "blue", "difference", "threshold"),
    "all": ("red", "green", "blue", "short", "long", "distance", "difference", "threshold"),
}
DEFAULT_DATA_MODEL = "change"
COLOURS = ("blue", "green", "red")
SCREEN_PIXELS, DETAIL_PIXELS, NATIVE_PIXELS = 960 * 540, 1600 * 900, 3840 * 2160
ENLARGEMENT = 1.3


def working_pixels(
    width: int, height: int, most: int = SCREEN_PIXELS, grows_to: int = DETAIL_PIXELS, enlarges: float = ENLARGEMENT
) -> int:
    """The area at which a model works on a frame of that size; by default, the default detector."""
    halved = math.ceil(width / 2) * math.ceil(height / 2)
    return min(max(most, min(halved, grows_to)), round(width * height * enlarges**2))


def pixels_for(data_model: str) -> int:
    """The area that frames are shrunk to. The paper's data models work at the camera's own size."""
    return SCREEN_PIXELS if data_model == DEFAULT_DATA_MODEL else NATIVE_PIXELS
