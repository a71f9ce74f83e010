"""Settings that cannot work, each with its fix."""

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
        (settings.VIEWS_IN_MEMORY > 0, "PLUMEWATCH_VIEWS_IN_MEMORY is below 1.", "Leave it out for 256."),
    ]
    return [Error(fault, hint) for holds, fault, hint in rules if not holds]
