"""Settings, all from the environment. docs/running.md lists the variables."""

import logging
import re
import secrets
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
import psutil
from django.utils.translation import to_language
from xstatic.pkg import leaflet

from plumewatch.core.data_folder import DATABASE_FILE, data_folder, private_file, secret_key

django_stubs_ext.monkeypatch()
env = environ.FileAwareEnv()
FRONTEND = Path(__file__).parent.parent / "frontend"

DATA_FOLDER = data_folder()
PUBLIC_URL: str = env.str("PLUMEWATCH_URL", "").rstrip("/")
REDIS_URL: str = env.str("REDIS_URL", "")
MODEL: str = env.str("PLUMEWATCH_MODEL", "default")
RUNTIME: str = env.str("PLUMEWATCH_RUNTIME", "auto")
TILE_URL: str = env.str("PLUMEWATCH_TILE_URL", "")
TILE_CREDIT: str = env.str("PLUMEWATCH_TILE_CREDIT", "© OpenStreetMap contributors")
KEEP_HOURS: float = env.float("PLUMEWATCH_KEEP_HOURS", 72)
KEEP_HOURLY_DAYS: float = env.float("PLUMEWATCH_KEEP_HOURLY_DAYS", 30)
KEEP_REJECTED_DAYS: float = env.float("PLUMEWATCH_KEEP_REJECTED_DAYS", 30)
RESERVE_BYTES: float = env.float("PLUMEWATCH_RESERVE_GB", 2) * 1e9
FTP_PORT: int = env.int("PLUMEWATCH_FTP_PORT", 2121)
FTP_PASSIVE_PORTS = [int(port) for port in env.str("PLUMEWATCH_FTP_PASSIVE_PORTS", "21210-21309").split("-")]
FTP_ADDRESS: str = env.str("PLUMEWATCH_FTP_ADDRESS", "")
FTP_CERTIFICATE: str = env.str("PLUMEWATCH_FTP_CERTIFICATE", "")
MEMORY_BYTES: float = env.float("PLUMEWATCH_MEMORY_GB", psutil.virtual_memory().total / 2e9) * 1e9
IS_MEMORY_SHARED = "PLUMEWATCH_MEMORY_GB" not in env
DETECTION_PROCESSES: int = env.int("PLUMEWATCH_DETECTION_PROCESSES", 0)
BUCKET: str = env.str("PLUMEWATCH_BUCKET", "")
BUCKET_BYTES: float = env.float("PLUMEWATCH_BUCKET_GB", 0) * 1e9
BUCKET_ACCESS: Any = {
    option: value
    for option, name in [
        ("endpoint", "AWS_ENDPOINT_URL"),
        ("access_key_id", "AWS_ACCESS_KEY_ID"),
        ("secret_access_key", "AWS_SECRET_ACCESS_KEY"),
    ]
    if (value := env.str(name, "").strip())
}
HEARTBEAT_URL: str = env.str("PLUMEWATCH_HEARTBEAT_URL", "")
LOG_FORMAT: str = env.str("PLUMEWATCH_LOG_FORMAT", "text").lower()
REQUIRE_TOTP: bool = env.bool("PLUMEWATCH_REQUIRE_TOTP", False)
OIDC_ISSUER: str = env.str("PLUMEWATCH_OIDC_ISSUER", "").rstrip("/")
OIDC_CLIENT_ID: str = env.str("PLUMEWATCH_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET: str = env.str("PLUMEWATCH_OIDC_CLIENT_SECRET", "").strip()
OIDC_CLAIM: str = env.str("PLUMEWATCH_OIDC_CLAIM", "email")

SECRET_KEY = env.str("PLUMEWATCH_SECRET_KEY", "").strip() or secret_key(DATA_FOLDER)
PROCESS_TAG = secrets.token_hex(4)
"""On this process's leases and database sessions, so that the others can end them if it falls silent."""
DEBUG = False
UPLOAD_PATH = "api/v1/frames"
# No link that leaves the server is built from the Host header, and cameras often post to a bare address.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if urlsplit(PUBLIC_URL).netloc else []
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "plumewatch_session", "plumewatch_csrf"
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS, SECURE_HSTS_PRELOAD = 365 * 86_400, True, True
    SECURE_PROXY_SSL_HEADER, SECURE_SSL_HOST = ("HTTP_X_FORWARDED_PROTO", "https"), urlsplit(PUBLIC_URL).netloc
    # Probes come past the proxy, and a camera would take a redirect for success.
    SECURE_REDIRECT_EXEMPT = [rf"^(healthz|readyz|metrics|{UPLOAD_PATH}/?)$", "^pyronear/"]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{name: ["'self'"] for name in ("script-src", "style-src", "connect-src", "form-action")},
        "img-src": ["'self'", "data:", "blob:", *re.findall(r"^https?://[^/]+", TILE_URL.replace("{s}", "*"))],
    }
}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "django_otp",
    "django_otp.plugins.otp_totp",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "plumewatch.apps.cameras",
    "plumewatch.apps.audit",
    "plumewatch.apps.accounts",
    "plumewatch.apps.membership",
    "plumewatch.apps.frames",
    "plumewatch.apps.jobs",
    "plumewatch.apps.maps",
    "plumewatch.apps.notifications",
    "plumewatch.apps.health",
    "plumewatch.apps.alarms",
    "plumewatch.apps.alarms.incidents",
    "plumewatch.apps.alarms.suppression",
    "plumewatch.apps.sensitivity",
    "plumewatch.apps.curation",
    "plumewatch.apps.datasets",
    "plumewatch.apps.registry",
    "plumewatch.apps.detection",
    "plumewatch.apps.sources",
    "plumewatch.apps.edge",
    "plumewatch.apps.operations",
    "plumewatch.apps.console",
]
MIDDLEWARE = [
    "plumewatch.platform.middleware.static_files",
    "plumewatch.platform.middleware.Compression",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "plumewatch.platform.middleware.Outages",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "axes.middleware.AxesMiddleware",
    "plumewatch.apps.accounts.rate_limits.PageLimits",
    "plumewatch.platform.middleware.viewers_zone",
    "plumewatch.platform.middleware.lasting_sessions",
]
ROOT_URLCONF = "plumewatch.platform.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [FRONTEND / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "plumewatch.apps.console.context.footage",
                "plumewatch.apps.console.context.status",
                "plumewatch.apps.maps.context.map_settings",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.l10n",
                "django.templatetags.static",
                "plumewatch.web.filters",
            ],
        },
    }
]

database: dict[str, Any]
if database_url := env.str("DATABASE_URL", "").strip():
    database = env.db_url_config(database_url)
else:
    database = env.db_url_config("sqlite://") | {"NAME": private_file(DATA_FOLDER / DATABASE_FILE)}
options = database.setdefault("OPTIONS", {})
if "sqlite" in database["ENGINE"]:
    # FULL, so that an acknowledged frame outlives a power cut too.
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    options |= {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}
else:
    if "postgresql" in database["ENGINE"]:
        database["ENGINE"] = "plumewatch.platform.postgresql"
    # Or a server that vanishes without a word would hold each thread for many minutes.
    for name, value in {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}.items():
        options.setdefault(name, value)
    # And a client that vanishes or freezes with the alarms' lock would hold up every alarm for hours.
    timeouts = ["tcp_keepalives_idle=10", "tcp_user_timeout=20000", "idle_in_transaction_session_timeout=60000"]
    # Compiling a query takes the server half a second, and none of ours runs that long.
    options.setdefault("options", " ".join(f"-c {setting}" for setting in [*timeouts, "jit=off"]))
    options["application_name"] = f"{options.get('application_name', 'plumewatch')} {PROCESS_TAG}"
    if env.bool("PLUMEWATCH_DATABASE_POOL", False):
        options["pool"] = {"min_size": 2, "max_size": 16, "timeout": 10}
DATABASES = {"default": database | {"CONN_HEALTH_CHECKS": True, "CONN_MAX_AGE": 0 if "pool" in options else 300}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MEDIA_ROOT = DATA_FOLDER
DATA_UPLOAD_MAX_NUMBER_FILES, DATA_UPLOAD_MAX_MEMORY_SIZE = 500, 16 * 2**20
STATIC_URL = "/static/"
STATICFILES_DIRS = [FRONTEND / "static", ("leaflet", leaflet.BASE_DIR)]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 0

REDIS_TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 1, "socket_timeout": 3}
CELERY_BROKER_URL = REDIS_URL or "memory://"
# Unless told, Celery takes any certificate.
CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if REDIS_URL.startswith("rediss:") else None
CELERY_BROKER_TRANSPORT_OPTIONS = REDIS_TIMEOUTS | {"max_retries": 0}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
# A backlog stays in the broker, where its length can be read.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
# RedBeat's lock lasts for five of these intervals. Another process then takes the schedule over.
CELERY_BEAT_SCHEDULER, CELERY_BEAT_MAX_LOOP_INTERVAL = "redbeat.RedBeatScheduler", 2

CHANNEL_LAYERS = {
    "default": {
        # The pub/sub layer keeps idle sockets, and never lets a group membership expire.
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [{"address": REDIS_URL, **REDIS_TIMEOUTS}]},
    }
    if REDIS_URL
    else {"BACKEND": "plumewatch.web.events.InProcessChannelLayer"}
}

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "plumewatch.apps.accounts.sessions.Backend"]
SESSION_ENGINE = "plumewatch.apps.accounts.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL, LOGIN_REDIRECT_URL, LOGOUT_REDIRECT_URL = "login", "console", "login"
# By name and address together, and briefly: a stranger must not be able to lock an operator out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT, AXES_COOLOFF_TIME, AXES_RESET_ON_SUCCESS = 10, 5 / 60, True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_ENABLE_ADMIN = False
OTP_TOTP_ISSUER = "Plumewatch"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "plumewatch.apps.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["plumewatch.apps.accounts.permissions.ByRole"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": [
        "plumewatch.web.site_filter.SiteFilter",
        "django_filters.rest_framework.DjangoFilterBackend",
    ],
    "DEFAULT_THROTTLE_CLASSES": ["plumewatch.apps.accounts.rate_limits.ApiLimits"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PAGINATION_CLASS": "plumewatch.web.api.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "plumewatch.web.api.answer_fault",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Plumewatch",
    "DESCRIPTION": "Upload frames, and read and answer alarms. Boxes are x0, y0, x1, y1 in 0..1 from the top left.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "AlarmState": "plumewatch.apps.alarms.models.State",
        "IncidentState": "plumewatch.apps.alarms.incidents.models.Stage",
        "Role": "plumewatch.apps.accounts.models.Role",
        "Event": "plumewatch.apps.notifications.models.Event",
        "Finding": "plumewatch.apps.curation.models.Finding",
    },
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SERVE_PERMISSIONS": ["plumewatch.apps.accounts.permissions.ByRole"],
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
}

TIME_ZONE, USE_TZ, LANGUAGE_CODE = "UTC", True, "en-gb"
LOCALE_PATHS = [FRONTEND / "locale"]
# Only those that Plumewatch is translated into, or a page would mix Django's words with ours.
LANGUAGES = [(code, code) for code in ["en-gb", *(to_language(path.name) for path in FRONTEND.glob("locale/*/"))]]
logging.captureWarnings(True)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(message)s",
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": "time",
        },
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "json" if LOG_FORMAT == "json" else "text"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "plumewatch": {"level": env.str("PLUMEWATCH_LOG_LEVEL", "INFO").upper()},
        # It warns of each failure, with the address in it. The outbox shows those instead.
        "apprise": {"propagate": False, "handlers": ["nowhere"]},
        # Its warnings repeat whole messages from a camera.
        "zeep": {"propagate": False, "handlers": ["nowhere"]},
        "django": {"level": "WARNING"},
    },
}
