"""What people do to edge boxes."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import Token, User
from plumewatch.apps.accounts.services import issue_token
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.edge.models import EdgeBox, EdgeCamera, LiveRequest
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.core.errors import InputError, NotAllowedError

LIVE_FOR = timedelta(minutes=2)


@transaction.atomic
def add_box(*, cameras: Sequence[Camera], by: User | None) -> str:
    """Gives its token, which can read those cameras' passwords. They leave any box that had them."""
    token, secret = issue_token(camera=cameras[0], by=by)
    box = EdgeBox.objects.create(token=token)
    for camera in cameras:
        EdgeCamera.objects.update_or_create({"box": box}, camera=camera)
        Connection.objects.get_or_create({"source": Source.EDGE}, camera=camera)
        log_record(Action.CHANGED, camera, by, f" ({_('handed to an edge box')})")
    return secret


@transaction.atomic
def box_of(token: Token) -> EdgeBox:
    """A camera's ordinary token will do where its source is `edge`, since the server then has no password to give."""
    if box := EdgeBox.objects.filter(token=token).first():
        return box
    if not Connection.objects.filter(camera=token.camera, source=Source.EDGE).exists():
        raise NotAllowedError("This is not an edge box's token. Make one with `plumewatch token create --edge CAMERA`.")
    box = EdgeBox.objects.create(token=token)
    EdgeCamera.objects.update_or_create({"box": box}, camera=token.camera)
    return box


def ask_for_live_pictures(view: View) -> None:
    if not EdgeCamera.objects.in_use().filter(camera=view.camera_id).exists():
        raise InputError(_("This camera is not behind an edge box, so its pictures are live already."))
    LiveRequest.objects.update_or_create({"until": timezone.now() + LIVE_FOR}, view=view)
