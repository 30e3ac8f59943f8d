"""A project that differs from Django's defaults wherever the desk promises that it may."""

import os

from mysite.settings import *  # noqa: F403
from mysite.settings import BASE_DIR, DATABASES, INSTALLED_APPS, MIDDLEWARE

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "company.urls"

INSTALLED_APPS = [
    *(app for app in INSTALLED_APPS if app != "django.contrib.sessions"),
    "company.people",
]
AUTH_USER_MODEL = "people.Person"
LOGIN_URL = "enter"
SESSION_ENGINE = "django.contrib.sessions.backends.file"
SESSION_FILE_PATH = BASE_DIR
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "company_session", "company_token"
MIDDLEWARE = [
    "servestatic.middleware.ServeStaticMiddleware",
    *MIDDLEWARE,
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
]
DATABASES["default"]["ATOMIC_REQUESTS"] = True
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # As the system check advises. Its own sign-in could otherwise fail while the worker writes.
    DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE"}

LANGUAGE_CODE, LANGUAGES = "de", [("de", "Deutsch"), ("fr", "Français")]
TIME_ZONE = "Europe/Berlin"
USE_THOUSAND_SEPARATOR = True

STATIC_URL, STATIC_ROOT = "/assets/", BASE_DIR / "assets"
STORAGES = {
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"}
}
EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
EMAIL_FILE_PATH = BASE_DIR / "mail"

HITL_URL = os.environ["SHOP_URL"]
