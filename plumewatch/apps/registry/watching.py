"""Which model each camera was given, and which really watches it.

Cameras go by their ids here, since a network has too many to build a record of each.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import F, OuterRef, Q, Subquery
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.maps.models import TerrainFile
from plumewatch.apps.registry.models import Deployment, Failure, StoredModel
from plumewatch.apps.registry.storage import starting_model


@dataclass(frozen=True)
class Watch:
    model: StoredModel
    cameras: list[int]
    unable: dict[str, list[Camera]]
    """By cause, those that it was promoted for and cannot watch. The installed model does."""

    @property
    def is_live(self) -> bool:
        return bool(self.cameras or not self.unable)


def general_model() -> StoredModel:
    """The one that a camera has unless another was promoted for it."""
    general = Deployment.objects.standing().filter(is_for_all=True).select_related("model").first()
    return general.model if general else starting_model()


def assigned_models(cameras: Sequence[int] = ()) -> dict[StoredModel, list[int]]:
    """With the cameras that each was given, of these or of all that are not archived."""
    general, special = general_model(), dict[int, StoredModel]()
    for deployment in Deployment.objects.standing().select_related("model").prefetch_related("cameras"):
        if deployment.is_for_all:
            break
        special = {camera.pk: deployment.model for camera in deployment.cameras.all()} | special
    assigned: dict[StoredModel, list[int]] = {} if cameras else {general: []}
    for camera in cameras or Camera.objects.filter(archived_at=None).values_list("pk", flat=True):
        assigned.setdefault(special.get(camera, general), []).append(camera)
    return assigned


def watches(cameras: Sequence[int] = ()) -> list[Watch]:
    installed, assigned, found = starting_model(), assigned_models(cameras), []
    for model, given in assigned.items():
        if model != installed:
            causes = _failures(model) | terrain_faults(model, given)
            faulty = Camera.objects.only("name").in_bulk([camera for camera in given if camera in causes])
            unable = defaultdict(list)
            for camera in sorted(faulty.values(), key=str):
                unable[causes[camera.pk]].append(camera)
            found.append(Watch(model, [camera for camera in given if camera not in causes], dict(unable)))
    standing_in = [camera.pk for watch in found for some in watch.unable.values() for camera in some]
    if standing_in or installed in assigned:
        found.append(Watch(installed, assigned.get(installed, []) + standing_in, {}))
    return found


def live_models(cameras: Sequence[int] = ()) -> dict[StoredModel, list[int]]:
    """With the cameras that each really watches. One that can watch none of its own is left out."""
    return {one.model: one.cameras for one in watches(cameras) if one.is_live}


def terrain_faults(model: StoredModel, cameras: Sequence[int]) -> dict[int, str]:
    """By camera, what keeps it from giving the distance to the ground, if the model needs that."""
    if not model.manifest.needs_distances:
        return {}
    uncalibrated = _("It needs terrain, which only a calibrated view can use.")
    files, faults = list(TerrainFile.objects.all()), dict[int, str]()
    for view in View.objects.watched().filter(is_imported=False).select_related("camera__site"):
        place = view.camera.site.place
        if not place or not any(_covers(file, *place) for file in files):
            faults[view.camera_id] = _("It needs terrain, and there is none under the mast.")
        elif None in (view.tilt, view.heading, view.field_of_view):
            faults[view.camera_id] = uncalibrated
        else:
            faults.setdefault(view.camera_id, "")
    return {camera: fault for camera in cameras if (fault := faults.get(camera, uncalibrated))}


def _covers(file: TerrainFile, latitude: float, longitude: float) -> bool:
    # A file that spans the 180th meridian has its west edge east of its east one.
    across = file.east - file.west + 360 * (file.west > file.east)
    return file.south <= latitude <= file.north and (longitude - file.west) % 360 <= across


def _failures(model: StoredModel) -> dict[int, str]:
    """By camera. A failure is over once a frame that arrived after it has been searched without another."""
    searched = Frame.objects.filter(view=OuterRef("view"), status=FrameStatus.PROCESSED).order_by("-id")
    failures = Failure.objects.filter(model=model, view__is_watched=True)
    lasting = failures.alias(latest=Subquery(searched.values("received_at")[:1])).filter(
        Q(latest=None) | Q(latest__lte=F("failed_at"))
    )
    text = _("It fails: %(cause)s")
    return {camera: text % {"cause": cause} for camera, cause in lasting.values_list("view__camera", "cause")}
