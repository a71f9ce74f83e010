"""Takes imported footage out again."""

from contextlib import suppress

from django.db import transaction
from django.db.models import ProtectedError, QuerySet
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import IMPORTED, Camera, Site, View
from plumewatch.apps.frames.models import Frame, Sequence
from plumewatch.apps.jobs.models import UNFINISHED, Job, Task
from plumewatch.core.errors import InputError
from plumewatch.core.storage import store


def staging_prefix(job: Job) -> str:
    return f"import-{job.pk}-"


def remove_sequence(sequence: Sequence) -> None:
    if not sequence.view.is_imported:
        raise InputError(_("Only an imported sequence can be removed. Leave this one's frames out in the editor."))
    if version := sequence.versions.first():
        raise InputError(_("Dataset %(version)s holds it. Leave its frames out in the editor.") % {"version": version})
    discard_views(View.objects.filter(pk=sequence.view_id))


def discard_abandoned() -> None:
    """What an import staged before its process was killed, if no attempt is to follow."""
    staged = View.objects.filter(is_imported=True, sequences=None)
    for job in Job.objects.filter(task=Task.IMPORT, status__in=UNFINISHED):
        staged = staged.exclude(preset__startswith=staging_prefix(job))
    discard_views(staged)


def discard_views(views: QuerySet[View]) -> None:
    for view in views.select_related("camera"):
        folder = f"frames/{view.pk}"
        with transaction.atomic():
            view.sequences.all().delete()
            Frame.objects.filter(view=view).delete()
            view.delete()
            Camera.with_imported.filter(pk=view.camera_id, footage=IMPORTED, views=None).delete()
            if not Camera.with_imported.filter(site=view.camera.site_id).exists():
                with suppress(ProtectedError):
                    Site.objects.filter(pk=view.camera.site_id, latitude=None).delete()
        store().delete_folder(folder)
