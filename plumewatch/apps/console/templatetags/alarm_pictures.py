from typing import Any

from django.template import Library

from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.windows import close_up

register = Library()


@register.filter
def framing(alarm: Any, zoom: bool) -> dict[str, object]:
    """For an alarm or a glow's notice, in pixels: the part of the frame to show, and the outline round its box."""
    width, height, box = alarm.frame.width, alarm.frame.height, Box(*alarm.box)
    left, top, right, bottom = (close_up(box, width, height) if zoom else Box(0, 0, 1, 1)).pixels(width, height)
    x0, y0, x1, y1 = box.grown(0.004, 0.004 * width / height).pixels(width, height)
    return {
        "window": f"{left} {top} {right - left} {bottom - top}",
        "x": x0,
        "y": y0,
        "width": x1 - x0,
        "height": y1 - y0,
    }
