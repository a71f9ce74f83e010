"""What the pages, the API and the commands ask for alike."""

from pathlib import Path
from typing import Any

from django.db.models import Count, F, Q, QuerySet
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import View
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.jobs import services as jobs
from plumewatch.apps.jobs.models import Job, Task
from plumewatch.apps.maps.terrain import distance_map
from plumewatch.core.errors import InputError
from plumewatch.vision.datasets.writer import Format, check_export
from plumewatch.vision.imaging.arrays import Plane
from plumewatch.vision.labels.records import LabelledSequence, Split


def with_flags() -> QuerySet[Version]:
    """Each with `overturned`: how many of the verdicts in it no longer stand."""
    overturned = Count("uses", filter=~Q(uses__lesson=F("uses__alarm__lesson")))
    return Version.objects.select_related("created_by").annotate(overturned=overturned)


def find_version(name: str) -> Version:
    """By `v3`, `3`, `latest`, or the start of its hash."""
    number, versions = name.lower().removeprefix("v"), with_flags().order_by("last_cut_at", "id")
    if name != "latest":
        is_number = number.isdecimal() and len(number) < 8
        versions = versions.filter(pk=number) if is_number else versions.filter(digest__startswith=name.lower())
    if not (version := versions.last()):
        raise InputError(f"There is no dataset version '{name}'. `plumewatch datasets list` shows them.")
    return version


def chosen_splits(sites: dict[str, Any]) -> dict[str, Split] | None:
    """From lists of sites under the splits' names. None if they are all empty."""
    chosen: dict[str, tuple[str, Split]] = {}
    for split in Split:
        for site in filter(None, (name.strip() for name in sites.get(split) or ())):
            if (first := chosen.setdefault(site.lower(), (site, split))[1]) is not split:
                names = {"site": site, "first": first, "second": split}
                raise InputError(_("This split leaks the site %(site)s: it is in %(first)s and in %(second)s.") % names)
    return dict(chosen.values()) or None


def start_import(fields: dict[str, Any], user: User | None) -> Job:
    """With a `path` in place of uploads, the job is the caller's to run."""
    uploads = fields.pop("files", ())
    names = sorted(upload.name for upload in uploads) or [Path(fields["path"]).name]
    if len(names) > 1:
        fields["title"] = Path(names[0]).stem
    title = _("Import of %(name)s") % {"name": names[0] + ("…" if len(names) > 1 else "")}
    return jobs.start(Task.IMPORT, title, fields, user, uploads=uploads, here=not uploads)


def start_export(version: Version, fields: dict[str, Any], user: User | None) -> Job:
    check_export(Format(fields["format"]), fields["data_model"])
    title = _("Export of %(version)s as %(format)s, %(data_model)s") % (
        fields | {"version": version, "format": fields["format"].upper()}
    )
    return jobs.start(Task.EXPORT, title, fields | {"version": version.pk}, user, here="path" in fields)


def distances(sequence: LabelledSequence) -> Plane | None:
    """Imported footage borrows the pose of the installed camera of its name."""
    views = View.objects.filter(is_imported=False).select_related("camera__site", "latest_frame")
    view = (
        views.filter(pk=sequence.view or 0).first()
        or views.filter(camera__name__iexact=sequence.camera, preset="").first()
    )
    return distance_map(view) if view else None
