"""Calls an outside monitor while Plumewatch can see. The monitor raises the alarm when the calls stop."""

import logging

import httpx
from django.conf import settings

from plumewatch.apps.operations.diagnostics import Severity, diagnose

logger = logging.getLogger(__name__)

TIMEOUT_S = 10


def outgoing_heartbeat() -> None:
    if not settings.HEARTBEAT_URL:
        return
    if grave := [finding.what for finding in diagnose() if finding.severity is Severity.BLIND]:
        logger.error("No heartbeat is sent: %s", " ".join(grave))
        return
    # Not the error's own text, which holds the address and so the monitor's secret.
    try:
        with httpx.stream("GET", settings.HEARTBEAT_URL, timeout=TIMEOUT_S) as response:
            cause = "" if response.is_success else str(response.status_code)
    except httpx.HTTPError as error:
        cause = type(error).__name__
    if cause:
        logger.warning("The monitor did not take the heartbeat: %s", cause)
