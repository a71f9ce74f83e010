from pathlib import Path

from django.utils.translation import gettext as _

from plumewatch.apps.datasets.models import Version
from plumewatch.apps.datasets.services import distances
from plumewatch.apps.jobs.runs import Run
from plumewatch.core.storage import store
from plumewatch.vision.datasets.writer import Format, export
from plumewatch.vision.labels.records import Split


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
        store().write(f"{run.job.stored_folder}/{name}", target)
    with run.finishing() as job:
        job.result = {"pictures": count} | ({} if "path" in given else {"file": name})
        job.outcome = _("Pictures written: %(count)s.") % {"count": count}
