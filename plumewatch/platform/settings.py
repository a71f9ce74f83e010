"""Settings, all from the environment. docs/running.md lists the variables."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.utils.translation import to_language
from xstatic.pkg import leaflet

from plumewatch.platform.data_folder import data_folder, private_file, secret_key

django_stubs_ext.monkeypatch()
env = environ.Env()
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
RESERVE_BYTES: float = env.float("PLUMEWATCH_RESERVE_GB", 2) * 1e9
FTP_PORT: int = env.int("PLUMEWATCH_FTP_PORT", 2121)
FTP_PASSIVE_PORTS = [int(port) for port in env.str("PLUMEWATCH_FTP_PASSIVE_PORTS", "21210-21309").split("-")]
FTP_ADDRESS: str = env.str("PLUMEWATCH_FTP_ADDRESS", "")
FTP_CERTIFICATE: str = env.str("PLUMEWATCH_FTP_CERTIFICATE", "")
VIEWS_IN_MEMORY: int = env.int("PLUMEWATCH_VIEWS_IN_MEMORY", 256)

SECRET_KEY = env.str("PLUMEWATCH_SECRET_KEY", "") or secret_key(DATA_FOLDER)
DEBUG = False
# No link that leaves the server is built from the Host header, and cameras often post to a bare address.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if urlsplit(PUBLIC_URL).netloc else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "plumewatch_session", "plumewatch_csrf"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "plumewatch.apps.accounts",
    "plumewatch.apps.cameras",
    "plumewatch.apps.sequences",
    "plumewatch.apps.alarms",
    "plumewatch.apps.incidents",
    "plumewatch.apps.quieting",
    "plumewatch.apps.maps",
    "plumewatch.apps.notifications",
    "plumewatch.apps.audit",
    "plumewatch.apps.sources",
    "plumewatch.apps.health",
    "plumewatch.apps.jobs",
    "plumewatch.apps.curation",
    "plumewatch.apps.datasets",
    "plumewatch.apps.registry",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "plumewatch.platform.middleware.viewers_zone",
    "plumewatch.platform.middleware.lasting_sessions",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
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
                "plumewatch.apps.cameras.context.footage",
                "plumewatch.apps.alarms.context.status",
                "plumewatch.apps.maps.context.map_settings",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.l10n",
                "django.templatetags.static",
                "plumewatch.platform.templating",
            ],
        },
    }
]

database: dict[str, Any]
if database_url := env.str("DATABASE_URL", ""):
    database = env.db_url_config(database_url)
else:
    database = env.db_url_config("sqlite://") | {"NAME": private_file(DATA_FOLDER / "plumewatch.sqlite3")}
options = database.setdefault("OPTIONS", {})
if "sqlite" in database["ENGINE"]:
    # FULL, so that an acknowledged frame outlives a power cut too.
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    options |= {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}
else:
    options.setdefault("connect_timeout", 5)
    if env.bool("PLUMEWATCH_DATABASE_POOL", False):
        options["pool"] = {"min_size": 2, "max_size": 16, "timeout": 10}
DATABASES = {"default": database | {"CONN_HEALTH_CHECKS": True, "CONN_MAX_AGE": 0 if "pool" in options else 300}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": {"BACKEND": "plumewatch.platform.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
MEDIA_ROOT = DATA_FOLDER
DATA_UPLOAD_MAX_NUMBER_FILES, DATA_UPLOAD_MAX_MEMORY_SIZE = 500, 16 * 2**20
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o640, 0o750
STATIC_URL = "/static/"
STATICFILES_DIRS = [FRONTEND / "static", ("leaflet", leaflet.BASE_DIR)]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 0

CHANNEL_LAYERS = {
    "default": {
        # The pub/sub layer keeps idle sockets, and never lets a group membership expire.
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_connect_timeout": 2}]},
    }
    if REDIS_URL
    else {"BACKEND": "plumewatch.platform.live.InProcessChannelLayer"}
}

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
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

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "plumewatch.apps.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["plumewatch.apps.accounts.permissions.ByRole"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "plumewatch.platform.api.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "plumewatch.platform.api.answer_fault",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Plumewatch",
    "DESCRIPTION": "Upload frames, and read and answer alarms. Boxes are x0, y0, x1, y1 in 0..1 from the top left.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "AlarmState": "plumewatch.apps.alarms.models.State",
        "IncidentState": "plumewatch.apps.incidents.models.Stage",
        "Role": "plumewatch.apps.accounts.models.Role",
        "Event": "plumewatch.apps.notifications.models.Event",
    },
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/icon.svg",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
}

TIME_ZONE, USE_TZ, LANGUAGE_CODE = "UTC", True, "en-gb"
LOCALE_PATHS = [FRONTEND / "locale"]
# Only those that Plumewatch is translated into, or a page would mix Django's words with ours.
LANGUAGES = [(code, code) for code in ["en-gb", *(to_language(path.name) for path in FRONTEND.glob("locale/*/"))]]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain"},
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
