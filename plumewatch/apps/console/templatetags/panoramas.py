"""Lays out a sweep's panorama, with the sector in hand in its middle. Lengths are degrees."""

from dataclasses import dataclass

from django import template

from plumewatch.apps.alarms.models import LIVE_STATES, SEEN_LATELY, Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.sweeps import sweep_of
from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.sweeps.stitching import panorama_height

register = template.Library()
TICKS_EVERY, MOST_ALARMS = 30, 20


@dataclass(frozen=True)
class Panorama:
    frame: Frame
    height: float
    north: float
    """Where the picture's left edge goes. It is drawn again 360° before that."""
    knows_north: bool
    ticks: list[tuple[float, int]]
    sectors: list[tuple[float, float, View]]
    """Each one's left edge and width, up to half way to its neighbours."""
    alarms: list[tuple[float, Alarm]]


@register.filter
def panorama(frame: Frame | None) -> Panorama | None:
    """None for a camera that does not sweep."""
    if not frame or not (sweep := sweep_of(frame.view)) or not (headings := sweep.headings()):
        return None
    lens, middle = sweep.lens, headings.get(frame.view_id, 180)

    def x(heading: float) -> float:
        return round(180 + float(turn(middle, heading)), 2)

    views = View.objects.filter(pk__in=list(headings), latest_frame__isnull=False)
    if not (clockwise := sorted(views.select_related("camera", "latest_frame"), key=lambda one: x(headings[one.pk]))):
        return None
    centres, sectors = [x(headings[one.pk]) for one in clockwise], []
    for index, (centre, view) in enumerate(zip(centres, clockwise, strict=True)):
        left = max((centres[index - 1] + centre) / 2 if index else 0, centre - lens.fov / 2)
        right = min((centre + centres[index + 1]) / 2 if index + 1 < len(centres) else 360, centre + lens.fov / 2)
        sectors.append((round(left, 2), round(right - left, 2), view))
    showing = Alarm.objects.filter(
        view__in=list(headings),
        state__in=LIVE_STATES,
        last_seen_at__gte=frame.captured_at - SEEN_LATELY,
        first_seen_at__lte=frame.captured_at,
    )
    return Panorama(
        frame,
        round(panorama_height(lens, (clockwise[0].latest_frame or frame).aspect), 2),
        x(0),
        sweep.knows_north,
        [(x(bearing), bearing) for bearing in range(0, 360, TICKS_EVERY) if sweep.knows_north and 5 < x(bearing) < 355],
        sectors,
        [(x(headings[one.view_id] + lens.angle(2 * one.source_x - 1)), one) for one in showing[:MOST_ALARMS]],
    )
