from typing import Any

from django import template
from django.utils import timezone

from plumewatch.apps.cameras.models import View
from plumewatch.apps.edge.models import EdgeCamera, LiveRequest
from plumewatch.web.site_filter import visible

register = template.Library()


@register.simple_tag(takes_context=True)
def unwatched_edge_cameras(context: dict[str, Any]) -> list[EdgeCamera]:
    return list(visible(context["request"], EdgeCamera.objects.unwatched()))


@register.simple_tag
def edge_camera_of(view: View) -> EdgeCamera | None:
    return EdgeCamera.objects.in_use().select_related("box").filter(camera=view.camera_id).first()


@register.filter
def is_wanted_live(view: View) -> bool:
    return LiveRequest.objects.filter(view=view, until__gt=timezone.now()).exists()
