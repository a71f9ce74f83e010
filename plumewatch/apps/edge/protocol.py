"""What a box and its server send each other. Each ignores fields that it does not know, so they upgrade apart."""

from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from plumewatch.vision.imaging.boxes import Box

PATH = "edge/v1/"
REPORT_EVERY_S = 20
LONGEST_FAULT = 300
FIRST_TRACK = 2**30
"""A box numbers its plumes from here, clear of any that the server followed in the same view."""


def _in_order(box: Box) -> Box:
    if not (0 <= box.x0 <= box.x1 <= 1 and 0 <= box.y0 <= box.y1 <= 1):
        raise ValueError("a box is x0, y0, x1, y1 in 0..1")
    return box


Fraction = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=10**9)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
Time = Annotated[AwareDatetime, Field(ge="1970-01-02T00:00Z", le="9000-01-01T00:00Z")]
Preset = Annotated[str, Field(max_length=64, pattern=r"^[^\x00]*$")]
Fault = Annotated[str, Field(max_length=LONGEST_FAULT, pattern=r"^[^\x00]*$")]
Health = Annotated[str, Field(pattern=r"^(frozen|stuck|covered|blurred|moved)?$")]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")


class Plume(Message):
    """An alarm of the box's, as it shows in one frame."""

    track: int = Field(ge=FIRST_TRACK, lt=2 * FIRST_TRACK)
    box: Annotated[Box, AfterValidator(_in_order)]
    score: Fraction
    source: tuple[Fraction, Fraction]
    first_seen_at: Time
    model: str = Field(min_length=1, max_length=100, pattern=r"^[^\x00]*$")
    appearance: bytes | None = Field(default=None, min_length=768, max_length=768)


class FrameFacts(Message):
    camera: Id
    preset: Preset = ""
    captured_at: Time
    score: Fraction | None = None
    """None for a frame that the box did not search."""
    is_night: bool = False
    azimuth: float | None = Field(default=None, ge=0, le=360)
    fov: float | None = Field(default=None, ge=0.1, le=179)
    """Of a view that the box made itself, such as a sector of a camera that turns."""
    plumes: list[Plume] = Field(default=[], max_length=100)


class Receipt(Message):
    ringing: list[int] = []
    """The frame's tracks that ring or are confirmed. The others are quiet or rejected."""


class ViewReport(Message):
    """Ages and not times, since the box's clock may be wrong."""

    preset: Preset = ""
    silent_s: Seconds
    unchanged_s: Seconds
    pace_s: Seconds = 0
    picture_fault: Health = ""
    looks_like: Health = ""
    is_night: bool = False
    fresh_starts: Id = 0


class CameraReport(Message):
    id: Id
    error: Fault = ""
    is_login_refused: bool = False
    views: list[ViewReport] = Field(default=[], max_length=512)


class Report(Message):
    revision: str = ""
    """Of the setup that the box holds."""
    fault: Fault = ""
    """Why it cannot detect, or cannot send what it finds."""
    cameras: list[CameraReport] = Field(default=[], max_length=100)


class CameraSetup(Message):
    id: int
    name: str
    site: dict[str, Any]
    camera: dict[str, Any]
    connection: dict[str, Any] | None = None
    """With its address and password in the clear. None if its source is set up at the box."""
    masks: dict[str, list[Any]] = {}
    """Outlines, by preset."""
    model: str
    """Its digest."""


class Orders(Message):
    revision: str
    cameras: list[CameraSetup] | None = None
    """None while the box's revision is current."""
    live: list[tuple[int, str]] = []
    """The cameras and presets of which an operator wants live pictures."""
    accepted: list[tuple[int, str]] = []
    """Those of which an admin has said that this is how they should look."""
    ringing: list[int] = []
    """As in a receipt, for all of the box's recent tracks."""
