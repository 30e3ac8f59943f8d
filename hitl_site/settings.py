"""Django settings. Users change them through the variables in docs/settings.md."""

import os
from pathlib import Path

from csp.constants import NONE, SELF

from hitl_site import environment
from hitl_site.examples import BUILT_IN, EXAMPLES
from workflows.jsontext import MAX_BYTES
from workflows.project import find_project

PACKAGE_DIR = Path(__file__).resolve().parent

# The project's own `env` may set our variables too. The real environment wins.
HITL_PROJECT = find_project()
for _name, _value in (HITL_PROJECT.env if HITL_PROJECT else {}).items():
    os.environ.setdefault(_name, _value)

HITL_GRAPHS = {**(HITL_PROJECT.graphs if HITL_PROJECT else EXAMPLES), **BUILT_IN}
HITL_DATA_DIR = environment.data_dir()
HITL_LEASE_SECONDS = environment.number("HITL_LEASE_SECONDS", 30)
HITL_CONCURRENCY = environment.count("HITL_CONCURRENCY", 10)
HITL_TIME_LIMIT_SECONDS = environment.number("HITL_TIME_LIMIT_SECONDS", 900)
HITL_DRAIN_SECONDS = environment.number("HITL_DRAIN_SECONDS", 20)

SECRET_KEY = os.environ.get("HITL_SECRET_KEY") or environment.kept_secret(
    HITL_DATA_DIR / "secret-key"
)
DEBUG = environment.flag("HITL_DEBUG")

_url = environment.public_url()
HITL_URL = _url.geturl() if _url else ""
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if _url and _url.hostname:
    ALLOWED_HOSTS.append(f"[{_url.hostname}]" if ":" in _url.hostname else _url.hostname)
    CSRF_TRUSTED_ORIGINS = [HITL_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HITL_URL.startswith("https:")
# Cookies ignore ports, so Django's default names would clash with the user's other local apps.
SESSION_COOKIE_NAME = "hitl_session"

INSTALLED_APPS = [
    "hitl_site",
    "approvals",
    "workflows",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "template_partials",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "hitl_site.api_gate.ApiGate",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "hitl_site.urls"
ASGI_APPLICATION = "hitl_site.asgi.application"

DATABASES = {"default": environment.database(HITL_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {"default": environment.channel_layer()}

# A wheel holds the templates inside this package. A checkout has them beside it.
_templates = PACKAGE_DIR / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates if _templates.is_dir() else PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

# Files are served from where they are installed, so there is no collectstatic step.
STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# A form sends its text percent-encoded, at up to three bytes for one, beside the original.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * MAX_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
CSRF_FAILURE_VIEW = "approvals.views.pages.csrf_failure"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
]

LANGUAGE_CODE = "en"
TIME_ZONE = "UTC"
USE_TZ = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
