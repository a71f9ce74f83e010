"""Settings that cannot work, each with its fix."""

import re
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
            settings.RUNTIME in {"auto", "openvino", "onnxruntime", "cuda"},
            f"PLUMEWATCH_RUNTIME is '{settings.RUNTIME}'.",
            "Use auto, openvino, onnxruntime or cuda.",
        ),
        (settings.KEEP_HOURS >= 1, "PLUMEWATCH_KEEP_HOURS is below 1.", "Detection needs the last hour's frames."),
        (
            0 <= settings.KEEP_REJECTED_DAYS <= 36_500,
            "PLUMEWATCH_KEEP_REJECTED_DAYS is not between 0 and 36500.",
            "Give a number of days. `plumewatch retention --keep-rejected` keeps those frames for ever.",
        ),
        (len(settings.FTP_PASSIVE_PORTS) == 2, "PLUMEWATCH_FTP_PASSIVE_PORTS is no range.", "Write 21210-21309."),
        (
            not settings.FTP_CERTIFICATE or Path(settings.FTP_CERTIFICATE).is_file(),
            "PLUMEWATCH_FTP_CERTIFICATE names no file.",
            "Give a PEM file with the key and the certificate chain.",
        ),
        (settings.MEMORY_BYTES > 0, "PLUMEWATCH_MEMORY_GB is not above 0.", "Leave it out for half the machine's."),
        (
            0 <= settings.DETECTION_PROCESSES <= 64,
            "PLUMEWATCH_DETECTION_PROCESSES is not between 1 and 64.",
            "Leave it out for one to every two cores.",
        ),
        (settings.LOG_FORMAT in {"text", "json"}, "PLUMEWATCH_LOG_FORMAT is unknown.", "Use text or json."),
        (
            re.fullmatch(r"[\w.-]*", settings.BUCKET),
            "PLUMEWATCH_BUCKET is not a bucket's name.",
            "Give the name alone, and the server in AWS_ENDPOINT_URL.",
        ),
        (
            not settings.BUCKET_BYTES or settings.BUCKET_BYTES > settings.RESERVE_BYTES,
            "PLUMEWATCH_BUCKET_GB leaves no room beside PLUMEWATCH_RESERVE_GB.",
            "Give the bucket's size, or leave it out for no limit.",
        ),
        (
            not settings.OIDC_ISSUER or (settings.OIDC_CLIENT_ID and settings.PUBLIC_URL),
            "PLUMEWATCH_OIDC_ISSUER is set without PLUMEWATCH_OIDC_CLIENT_ID or PLUMEWATCH_URL.",
            "Single sign-on needs all three.",
        ),
        *(
            (
                not address or re.match(r"https?://[^/\s]+\S*$", address),
                f"{name} is no web address.",
                "Start it with https://.",
            )
            for name, address in [
                ("PLUMEWATCH_HEARTBEAT_URL", settings.HEARTBEAT_URL),
                ("PLUMEWATCH_OIDC_ISSUER", settings.OIDC_ISSUER),
                ("AWS_ENDPOINT_URL", settings.BUCKET and settings.BUCKET_ACCESS.get("endpoint")),
            ]
        ),
    ]
    return [Error(fault, hint) for holds, fault, hint in rules if not holds]
