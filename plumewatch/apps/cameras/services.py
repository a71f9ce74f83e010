from plumewatch.apps.cameras.models import STEERED, Camera, Site, View
from plumewatch.apps.cameras.presets import plain_preset
from plumewatch.core.errors import InputError
from plumewatch.core.rows import prepared

MOST_PRESETS = 512
READ_BY_INTAKE = (
    *("camera", "preset", "scene", "is_watched", "heard_at", "changed_at", "content_key", "pace_s"),
    *("latest_frame__captured_at", "latest_frame__received_at", "latest_frame__series"),
)
_for_intake = View.objects.select_related("latest_frame").only(*READ_BY_INTAKE)
_views_at = prepared(lambda camera_id, preset: _for_intake.filter(camera=camera_id, preset=preset))


def find_camera(name: str) -> Camera:
    if camera := Camera.objects.select_related("site").filter(name__iexact=name).first():
        return camera
    raise InputError(f"There is no camera named '{name}'. Add it with `plumewatch cameras import`.")


def find_site(name: str) -> Site:
    if site := Site.objects.filter(name__iexact=name).first():
        return site
    raise InputError(f"There is no site named '{name}'.")


def view_of(camera: Camera, preset: str) -> View:
    preset = plain_preset(preset)
    for view in _views_at(camera.pk, preset):
        view.camera = camera
        return view
    if camera.views.count() >= MOST_PRESETS:
        raise InputError(f"{camera} already has {MOST_PRESETS} presets, which is the limit.")
    return camera.views.get_or_create(preset=preset, defaults={"is_watched": preset != STEERED})[0]
