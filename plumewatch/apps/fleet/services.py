"""What an admin does to a camera, a site or a view, beyond changing its fields."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.suppression.models import Suppression
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Camera, Health, Site, View
from plumewatch.apps.frames.models import Frame, Sequence
from plumewatch.apps.health.inspection import accept_scene
from plumewatch.apps.health.models import Notice
from plumewatch.apps.operations.deletion import delete_all
from plumewatch.apps.sources.models import Connection
from plumewatch.core.errors import InputError


def accept_view(*, view: View, user: User) -> None:
    if view.misaim == Health.MOVED:
        View.objects.filter(pk=view.pk).update(pose_error=None, tilt=None, moved_at=timezone.now())
    accept_scene(view)
    log_record(Action.CHANGED, view, user, f" ({_('scene accepted')})")


@transaction.atomic
def archive_camera(*, camera: Camera, user: User | None = None) -> bool:
    """Switches it off, and keeps its alarms and labels. False if it already was archived."""
    if not Camera.objects.filter(pk=camera.pk, archived_at=None).update(archived_at=timezone.now(), told_severity=0):
        return False
    camera.views.update(was_watched=F("is_watched"), is_watched=False)
    _reconnect(camera)
    log_record(Action.CHANGED, camera, user, f" ({_('archived')})")
    return True


@transaction.atomic
def unarchive_camera(*, camera: Camera, user: User | None = None) -> bool:
    """Its views are watched again at once, so that it is missed if no picture comes. False if it was not archived."""
    if not Camera.objects.filter(pk=camera.pk).exclude(archived_at=None).update(archived_at=None):
        return False
    camera.views.update(is_watched=F("was_watched"), was_watched=False)
    _reconnect(camera)
    log_record(Action.CHANGED, camera, user, f" ({_('brought back from the archive')})")
    return True


def has_history(camera: Camera) -> bool:
    """Whether an alarm, a label, a mask or a glow's notice still needs it."""
    views = camera.views.values("pk")
    records = (Sequence.objects.all(), Suppression.objects.all(), Notice.objects.exclude(frame=None))
    return any(rows.filter(view__in=views).exists() for rows in records)


def remove_camera(*, camera: Camera, user: User) -> None:
    """With its pictures, once it is archived and so sends no more."""
    frames = Frame.objects.filter(view__in=camera.views.values("pk"))
    if has_history(camera):
        raise InputError(_("%s has alarms, labels or masks, so it cannot be removed. Archive it instead.") % camera)
    if not camera.archived_at and frames.exists():
        raise InputError(_("%s has sent pictures. Archive it first; removing it then deletes them.") % camera)
    delete_all(frames)
    camera.delete()
    log_record(Action.REMOVED, camera, user)


def remove_site(*, site: Site, user: User) -> None:
    if camera := site.cameras.order_by("name").first():
        raise InputError(_("%s is still at this site. Move or remove the site's cameras first.") % camera)
    if Camera.with_imported.filter(site=site).exists():
        raise InputError(_("Imported footage belongs to this site. Remove its sequences first."))
    site.delete()
    log_record(Action.REMOVED, site, user)


def _reconnect(camera: Camera) -> None:
    Connection.objects.filter(pk=camera.pk).update(revision=F("revision") + 1, error="", order=None, steered_until=None)
