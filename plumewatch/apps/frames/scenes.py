"""Sorts the frames of a camera that patrols by itself, and names no preset, into views by what they show."""

from itertools import count

from django.db import transaction

from plumewatch.apps.cameras.models import Camera, View
from plumewatch.vision.health.image_stats import SAME_SCENE, ImageStats, blend, likeness_nearby
from plumewatch.vision.imaging.pictures import Picture

MOST_SCENES = 32
LEARNING = 0.05


def view_by_scene(camera: Camera, picture: Picture) -> View:
    look = ImageStats.of(picture.reduced(480 * 270))
    with transaction.atomic():
        # Locked, or two frames of a new scene would found two views.
        Camera.objects.select_for_update().get(pk=camera.pk)
        views = list(camera.views.exclude(scene=None))
        scores = {view: likeness_nearby(bytes(view.scene or b""), look.signature) for view in views}
        best = max(views, key=scores.__getitem__, default=None)
        if best and scores[best] >= SAME_SCENE:
            View.objects.filter(pk=best.pk).update(scene=blend(bytes(best.scene or b""), look.signature, LEARNING))
            return best
        # Fog, night and thick smoke show no scene, but must still be searched.
        if best and (look.is_featureless or look.brightness < 45):
            return best
        if len(views) >= MOST_SCENES:
            passing = min(
                (view for view in views if not view.is_watched),
                key=lambda view: view.heard_at or view.health_since,
                default=None,
            )
            if passing:
                View.objects.filter(pk=passing.pk).update(scene=look.signature, latest_frame=None)
                passing.refresh_from_db()
            return passing or best or views[0]
        taken = set(camera.views.values_list("preset", flat=True))
        preset = next(name for number in count(1) if (name := f"scene {number}") not in taken)
        # Until it has come round again, it may be a picture from half way through a turn.
        return camera.views.create(preset=preset, scene=look.signature, is_watched=False)
