"""The picture that goes with a message, and the signed address at which a receiver can fetch it."""

import logging
from dataclasses import dataclass
from datetime import UTC, timedelta
from urllib.parse import urlencode

from django.core import signing
from django.urls import reverse

from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.models import Frame
from plumewatch.core.errors import PictureError
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.overlay import annotate
from plumewatch.vision.imaging.pictures import encode_jpeg

logger = logging.getLogger(__name__)

LINK_LASTS = timedelta(days=7)
LONGEST_CAPTION = 100
_SALT = "plumewatch.picture"


@dataclass(frozen=True)
class Snapshot:
    frame: Frame
    box: Box
    caption: str

    @classmethod
    def from_signature(cls, signature: str) -> "Snapshot | None":
        """Raises `BadSignature` if it is forged or too old. None if the frame has been deleted."""
        frame_id, box, caption = signing.loads(signature, salt=_SALT, max_age=LINK_LASTS)
        frame = Frame.objects.filter(pk=frame_id).first()
        return cls(frame, Box(*box), caption) if frame else None

    def path(self) -> str:
        """It names the frame, so that it goes on showing what the message spoke of while the alarm moves on."""
        content = [self.frame.pk, [round(edge, 4) for edge in self.box], self.caption[:LONGEST_CAPTION]]
        return f"{reverse('message-picture')}?{urlencode({'signature': signing.dumps(content, salt=_SALT)}, safe=':')}"

    def jpeg(self) -> bytes | None:
        caption = f"{self.caption}   {self.frame.captured_at.astimezone(UTC):%Y-%m-%d %H:%M:%S %Z}"
        try:
            picture = self.frame.picture()
            with DECODING:
                return encode_jpeg(annotate(picture, self.box, caption), 82)
        except (OSError, PictureError):
            logger.exception("The picture of frame %d cannot be read for a message", self.frame.pk)
            return None
