"""Sorts the frames of a camera that patrols by itself, and names no preset, into views by what they show."""

from itertools import count

from django.db import transaction
from django.db.models import Max

from plumewatch.apps.cameras.models import SILENT_AFTER, Camera, View
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.sweeps import LOOKS_BACK, shows_turning, start_sweep, sweeps
from plumewatch.vision.health.image_stats import SAME_SCENE, Glance, blend, likeness_nearby
from plumewatch.vision.imaging.pictures import Picture

MOST_SCENES = 32
LEARNING = 0.05
TURNS_FROM_HEADINGS = 3
"""A stop of a patrol may overlap its two neighbours."""


def view_by_scene(camera: Camera, picture: Picture) -> View:
    """A head that never stops at the same scene is no patrol. Its pictures go to the view with no preset."""
    if not sweeps(camera):
        scene = _scene_of(camera, picture)
        is_new = scene is None or not (scene.is_watched or scene.latest_frame_id)
        if is_new and _seldom_returns(camera) and _shows_turning(camera, picture):
            start_sweep(view_of(camera, ""))
        elif scene:
            return scene
    return view_of(camera, "")


def _seldom_returns(camera: Camera) -> bool:
    """Whether most of its recent pictures showed scenes that have not come round again."""
    scenes = camera.views.exclude(scene=None)
    if not (latest := scenes.aggregate(time=Max("latest_frame__captured_at"))["time"]):
        return False
    recent = Frame.objects.filter(view__in=scenes, captured_at__range=(latest - SILENT_AFTER, latest))
    return 2 * recent.filter(view__is_watched=False).count() > recent.count()


def _shows_turning(camera: Camera, picture: Picture) -> bool:
    earlier = Frame.objects.filter(pk__in=camera.views.values("latest_frame")).order_by("-id")[:LOOKS_BACK]
    return shows_turning(picture, earlier, TURNS_FROM_HEADINGS)


def _scene_of(camera: Camera, picture: Picture) -> View | None:
    """None if there is no room for another, and most never came round."""
    look = Glance.at(picture.reduced(480 * 270)).stats()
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
            if _seldom_returns(camera):
                return None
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
