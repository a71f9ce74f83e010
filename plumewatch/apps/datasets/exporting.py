from pathlib import Path

from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import View
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.jobs.runs import Run
from plumewatch.apps.maps.terrain import distance_map
from plumewatch.platform.storage import store
from plumewatch.vision.arrays import Plane
from plumewatch.vision.datasets.exporting import Format, export
from plumewatch.vision.labels.records import LabelledSequence, Split


def run_export(run: Run) -> None:
    given = run.job.options
    version, kind = Version.objects.get(pk=given["version"]), Format(given["format"])
    name = f"plumewatch-{version}-{kind}{'' if given['data_model'] == 'rgb' else '-' + given['data_model']}.zip"
    target = Path(given.get("path") or run.scratch / name)
    count = export(version.sequences(), target, kind, given["data_model"], distances, run.progress)
    if version.summary.unboxed:
        run.notify(_("Frames left out for smoke that nobody outlined: %(count)s.") % {"count": version.summary.unboxed})
    if Split.VAL not in version.summary.splits.values():
        run.notify(_("No site is held out, so nothing here can show accuracy on new sites."))
    if "path" not in given:
        store().write(f"{run.job.shelf}/{name}", target)
    with run.finishing() as job:
        job.result = {"pictures": count} | ({} if "path" in given else {"file": name})
        job.outcome = _("Pictures written: %(count)s.") % {"count": count}


def distances(sequence: LabelledSequence) -> Plane | None:
    """Imported footage borrows the pose of the installed camera of its name."""
    views = View.objects.filter(is_imported=False).select_related("camera__site", "latest_frame")
    view = (
        views.filter(pk=sequence.view or 0).first()
        or views.filter(camera__name__iexact=sequence.camera, preset="").first()
    )
    return distance_map(view) if view else None
