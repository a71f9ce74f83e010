"""A fixed camera had an azimuth and a field of view, and its view could have others. Those in use go to the camera."""

from typing import Any

from django.db import migrations
from django.db.models import Q


def move_to_cameras(apps: Any, schema_editor: Any) -> None:
    views = apps.get_model("cameras", "View").objects.using(schema_editor.connection.alias)
    for view in views.filter(Q(azimuth__isnull=False) | Q(fov__isnull=False)).select_related("camera"):
        camera, own = view.camera, {name: getattr(view, name) for name in ("azimuth", "fov")}
        # Calibration stored 14 decimals, which a spreadsheet does not give back unchanged.
        own = {name: round(angle, 2) if view.landmarks else angle for name, angle in own.items() if angle is not None}
        if view.preset:
            views.filter(pk=view.pk).update(**own)
            continue
        if "fov" in own:
            views.filter(camera=camera, fov=None).update(fov=camera.fov)
        for name, angle in own.items():
            camera.before_calibration[name] = getattr(camera, name)
            setattr(camera, name, angle)
        camera.save(update_fields=["before_calibration", *own])
        views.filter(pk=view.pk).update(azimuth=None, fov=None)


class Migration(migrations.Migration):
    dependencies = [("cameras", "0006_clock_zone_and_rough_aim")]

    operations = [migrations.RunPython(move_to_cameras)]
