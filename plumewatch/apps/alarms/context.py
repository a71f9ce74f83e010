from typing import Any

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from plumewatch.apps.accounts.narrowing import scope_of
from plumewatch.apps.alarms.status import current_status


def status(request: HttpRequest) -> dict[str, Any]:
    return {"status": SimpleLazyObject(lambda: current_status(scope_of(request)))}
