"""Settings that cannot work, each with its fix."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.checks import CheckMessage, Error, register

TAG = "plumewatch"


@register(TAG)
def check_environment(**kwargs: Any) -> list[CheckMessage]:
    public, redis = urlsplit(settings.PUBLIC_URL), urlsplit(settings.REDIS_URL)
    rules = [
        (
            not settings.PUBLIC_URL or (public.scheme in {"http", "https"} and public.netloc and not public.path),
            "PLUMEWATCH_URL is not a bare web address.",
            "Give one such as https://smoke.example.org, with no path.",
        ),
        (
            not settings.REDIS_URL or redis.scheme in {"redis", "rediss"},
            "REDIS_URL does not start with redis:// or rediss://.",
            "Valkey takes the same scheme.",
        ),
        (
            settings.RUNTIME in {"auto", "openvino", "onnxruntime"},
            f"PLUMEWATCH_RUNTIME is '{settings.RUNTIME}'.",
            "Use auto, openvino or onnxruntime.",
        ),
        (settings.KEEP_HOURS >= 1, "PLUMEWATCH_KEEP_HOURS is below 1.", "Detection needs the last hour's frames."),
        (len(settings.FTP_PASSIVE_PORTS) == 2, "PLUMEWATCH_FTP_PASSIVE_PORTS is no range.", "Write 21210-21309."),
        (
            not settings.FTP_CERTIFICATE or Path(settings.FTP_CERTIFICATE).is_file(),
            "PLUMEWATCH_FTP_CERTIFICATE names no file.",
            "Give a PEM file with the key and the certificate chain.",
        ),
        (settings.VIEWS_IN_MEMORY > 0, "PLUMEWATCH_VIEWS_IN_MEMORY is below 1.", "Leave it out for 256."),
    ]
    return [Error(fault, hint) for holds, fault, hint in rules if not holds]
