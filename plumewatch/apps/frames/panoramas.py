"""All that a camera showed round its mast at one time."""

from plumewatch.apps.cameras.models import SILENT_AFTER
from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.sweeps import picture_of, sweep_of
from plumewatch.vision.imaging.pictures import encode_jpeg
from plumewatch.vision.sweeps.lens import Lens
from plumewatch.vision.sweeps.stitching import panorama

WIDTH = 2880


def panorama_at(frame: Frame) -> bytes | None:
    """From its sectors, or its aimed presets. One that had no recent frame is left black."""
    camera, parts = frame.view.camera, []
    if sweep := sweep_of(frame.view):
        headings, lens = sweep.headings(), sweep.lens
    else:
        views = camera.views.watched().select_related("camera")
        headings = {view.pk: view.heading for view in views if view.heading is not None}
        lens = Lens.of(frame.view.field_of_view, None)
    recent = Frame.objects.filter(captured_at__range=(frame.captured_at - SILENT_AFTER, frame.captured_at))
    with DECODING:
        for view_id, heading in headings.items():
            if picture := picture_of(recent.filter(view=view_id).order_by("captured_at").last()):
                width = 1.3 * WIDTH * lens.fov / 360
                parts.append((heading, picture.reduced(max(round(width**2 * picture.height / picture.width), 64**2))))
        return encode_jpeg(panorama(parts, lens, WIDTH)) if parts else None
