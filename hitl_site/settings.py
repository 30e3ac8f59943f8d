"""Django settings. Users change them through the variables in docs/settings.md."""

import os
from datetime import timedelta

from csp.constants import NONE, SELF

from approvals import conf
from hitl_site.config import email, environment, sign_in
from hitl_site.examples import BUILT_IN, EXAMPLES
from hitl_site.installation import ROOT
from workflows import conf as engine_conf
from workflows.graphs.langgraph_json import find_project
from workflows.lib.strict_json import MAX_BYTES

# The project's own `env` may set our variables too. The real environment wins.
HITL_PROJECT = find_project()
for _name, _value in (HITL_PROJECT.env if HITL_PROJECT else {}).items():
    os.environ.setdefault(_name, _value)

HITL_GRAPHS = {**(HITL_PROJECT.graphs if HITL_PROJECT else EXAMPLES), **BUILT_IN}
HITL_DATA_DIR = environment.data_dir()
HITL_LEASE_SECONDS = environment.read(engine_conf.LEASE_SECONDS)
HITL_CLAIM_SECONDS = environment.read(conf.CLAIM_SECONDS)
HITL_UNDO_SECONDS = environment.read(conf.UNDO_SECONDS)
HITL_ORDER_SETTLE_SECONDS = environment.read(conf.ORDER_SETTLE_SECONDS)
HITL_RETENTION_DAYS = environment.read(conf.RETENTION_DAYS)
HITL_CONCURRENCY = environment.read(engine_conf.CONCURRENCY)
# With 0, `hitl serve` goes by the machine.
HITL_PROCESSES = environment.read(engine_conf.count("HITL_PROCESSES", 0))
HITL_TIME_LIMIT_SECONDS = environment.read(engine_conf.TIME_LIMIT_SECONDS)
HITL_DRAIN_SECONDS = environment.read(engine_conf.DRAIN_SECONDS)
HITL_REQUESTS_PER_MINUTE = environment.read(engine_conf.count("HITL_REQUESTS_PER_MINUTE", 12_000))
HITL_SOCKETS_PER_ACCOUNT = environment.read(conf.SOCKETS_PER_ACCOUNT)
HITL_ENCRYPTION_KEY = environment.secret(engine_conf.ENCRYPTION_KEY)
HITL_METRICS_TOKEN = os.environ.get("HITL_METRICS_TOKEN", "").strip()
HITL_BEHIND_PROXY = environment.proxies()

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
if _url and _url.scheme == "https":
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _url.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
# We do not speak TLS, so an https address means that a proxy does. A caller who forges this header
# only spares itself the redirect.
if HITL_BEHIND_PROXY or HITL_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
# HSTS for subdomains and HSTS preloading bind other sites, so the domain's owner must choose them.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# The processes of one `hitl serve` hear each other directly, so a layer in memory is enough.
SILENCED_SYSTEM_CHECKS += ["workflows.W008"]
# Cookies ignore ports, so Django's default names would clash with the user's other local apps.
SESSION_COOKIE_NAME = "hitl_session"

INSTALLED_APPS = [
    "hitl_site",
    "approvals",
    "approvals.delivery",
    "workflows",
    "hitl_site.admin_app.DeskAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "ninja",
]

MIDDLEWARE = [
    "corsheaders.middleware.CorsMiddleware",
    "hitl_site.monitoring.outages.Outages",
    "hitl_site.monitoring.health.Probes",
    "django.middleware.security.SecurityMiddleware",
    "hitl_site.server.static_files.StaticFiles",
    "csp.middleware.CSPMiddleware",
    "hitl_site.api.middleware.ApiGate",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "hitl_site.accounts.locale_middleware.follow_locale",
    "hitl_site.accounts.rate_limit.RateLimit",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
# After `ApiGate`, a request with a token meets only these.
HITL_API_MIDDLEWARE = [
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "hitl_site.accounts.rate_limit.RateLimit",
]

# Pages on these origins may call LangGraph's API. They bring a token, as no cookie counts there.
CORS_ALLOWED_ORIGINS = environment.origins("HITL_CORS_ORIGINS")
CORS_URLS_REGEX = r"^/langgraph/"
CORS_ALLOW_HEADERS = ["*", "authorization"]
CORS_EXPOSE_HEADERS = ["Location", "Content-Location", "Retry-After", "X-Pagination-Next"]

ROOT_URLCONF = "hitl_site.urls"
ASGI_APPLICATION = "hitl_site.asgi.application"

DATABASES = {"default": environment.database(HITL_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {"default": environment.channel_layer()}

# For the rows of the inbox. Their keys cover all that they show, so nothing needs invalidating.
_in_memory = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
CACHES = {
    "default": _in_memory,
    "template_fragments": {**_in_memory, "LOCATION": "rows", "OPTIONS": {"MAX_ENTRIES": 2000}},
}

# A wheel holds the pages' templates inside `approvals`, and a checkout beside it. Ours extend them.
_is_wheel = (ROOT / "approvals/templates").is_dir()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [] if _is_wheel else [ROOT / "hitl_site/templates", ROOT / "templates"],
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
CSRF_FAILURE_VIEW = "approvals.views.base.csrf_failure"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
]
HITL_OIDC = sign_in.provider()
TAKES_PASSWORDS = sign_in.takes_passwords(HITL_OIDC)
REQUIRES_SECOND_FACTOR = sign_in.requires_second_factor()
# A session lasts only while its backend is listed, so changing the above ends those it rules out.
AUTHENTICATION_BACKENDS = ["hitl_site.accounts.throttle.Throttle"]
if TAKES_PASSWORDS and REQUIRES_SECOND_FACTOR:
    AUTHENTICATION_BACKENDS.append("hitl_site.accounts.backends.PasswordAndCode")
elif TAKES_PASSWORDS:
    AUTHENTICATION_BACKENDS.append("django.contrib.auth.backends.ModelBackend")
if HITL_OIDC:
    AUTHENTICATION_BACKENDS.append("hitl_site.accounts.backends.SingleSignOn")
# How long a link in an account's mail works.
PASSWORD_RESET_TIMEOUT = 48 * 3600
# Together: by account alone anyone could lock a reviewer out, and by address alone, a whole office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "hitl_site.accounts.throttle.client_address"
AXES_CLIENT_STR_CALLABLE = "hitl_site.accounts.throttle.client_in_log"
AXES_LOCKOUT_CALLABLE = "hitl_site.accounts.throttle.locked_out"
AXES_DISABLE_ACCESS_LOG = True
# People type their password into the field for their name.
AXES_SENSITIVE_PARAMETERS = ["username", "csrfmiddlewaretoken"]
AXES_SENSITIVE_PARAMETERS += ["old_password", "new_password1", "new_password2", "code"]

_mail = email.server()
EMAIL_BACKEND, EMAIL_HOST, EMAIL_PORT = _mail.backend, _mail.host, _mail.port
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail.user, _mail.password
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp+tls", _mail.scheme == "smtps"
EMAIL_TIMEOUT = environment.read(conf.EMAIL_TIMEOUT_SECONDS)
HITL_EMAIL_DIGEST_SECONDS = environment.read(conf.EMAIL_DIGEST_SECONDS)
HITL_CHAT_DIGEST_SECONDS = environment.read(conf.CHAT_DIGEST_SECONDS)
HITL_WEBHOOK_TIMEOUT_SECONDS = environment.read(conf.WEBHOOK_TIMEOUT_SECONDS)
DEFAULT_FROM_EMAIL = SERVER_EMAIL = email.sender()

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
# Django finds these by itself. They are named here too, so that our wording wins over Django's.
LOCALE_PATHS = [ROOT / app / "locale" for app in ("hitl_site", "approvals", "workflows")]
LANGUAGE_COOKIE_NAME = "hitl_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LANGUAGE_COOKIE_SECURE = SESSION_COOKIE_SECURE
TIME_ZONE = "UTC"
USE_TZ = True

_our_loggers = ("hitl_site", "approvals", "workflows")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "hitl_site.config.logging.Formatter"}},
    "filters": {"outages": {"()": "hitl_site.config.logging.OneLinePerOutage"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["outages"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        **{name: {"level": environment.log_level()} for name in _our_loggers},
    },
}
