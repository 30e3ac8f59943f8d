"""Django's system checks, for a project that embeds the apps. Each says what to add."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register
from django.shortcuts import resolve_url
from django.template import TemplateDoesNotExist
from django.template.backends.django import DjangoTemplates
from django.template.loader import get_template
from django.urls import NoReverseMatch, get_script_prefix, is_valid_path, reverse
from django.utils.module_loading import import_string

from approvals import conf
from approvals.users import accounts
from workflows.checks.set_up import wrong_settings

APPS = ("django.contrib.messages", "django.contrib.staticfiles", "django_htmx")
MIDDLEWARE = (
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
)
CONTEXT_PROCESSORS = (
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
)
CHECKOUT_TEMPLATES = Path(__file__).resolve().parents[1] / "templates"


@register
def check_set_up(**kwargs: Any) -> list[CheckMessage]:
    lists = [*_apps(), *_middleware()]
    templates = [] if any(each.is_serious() for each in lists) else _templates()
    return [*wrong_settings(conf, "approvals.E001"), *lists, *_user_model(), *templates, *_urls()]


@register(deploy=True)
def check_links(**kwargs: Any) -> list[CheckMessage]:
    if conf.URL.value:
        return []
    message = "HITL_URL is unset, so mail and webhooks may have no links to the pages."
    return [Warning(message, "Set it to the site's public address.", id="approvals.W004")]


def _apps() -> Iterator[CheckMessage]:
    for name in APPS:
        if not apps.is_installed(name):
            hint = f"Add {name!r} to INSTALLED_APPS."
            yield Error(f"HITL Desk's pages need {name}.", hint, id="approvals.E002")
    if not apps.is_installed("approvals.delivery"):
        hint = "Add 'approvals.delivery' to INSTALLED_APPS, and migrate."
        yield Warning(
            "HITL Desk sends no mail, chat messages or webhooks.", hint, id="approvals.W001"
        )


def _middleware() -> Iterator[CheckMessage]:
    listed = [import_string(path) for path in settings.MIDDLEWARE]
    for path in MIDDLEWARE:
        needed = import_string(path)
        if not any(isinstance(each, type) and issubclass(each, needed) for each in listed):
            hint = f"Add {path!r} to MIDDLEWARE."
            yield Error(f"HITL Desk's pages need {needed.__name__}.", hint, id="approvals.E003")


def _user_model() -> Iterator[CheckMessage]:
    if missing := [name for name in ("groups", "is_superuser") if not accounts.has_field(name)]:
        yield Error(
            f"{settings.AUTH_USER_MODEL} lacks {' and '.join(missing)}, by which HITL Desk knows "
            "who may decide.",
            "Have it inherit django.contrib.auth.models.PermissionsMixin.",
            id="approvals.E004",
        )


def _templates() -> Iterator[CheckMessage]:
    try:
        backend = getattr(get_template("hitl/base.html"), "backend", None)
    except TemplateDoesNotExist:
        backend = None
    if not isinstance(backend, DjangoTemplates):
        hint = "In TEMPLATES, give the DjangoTemplates backend 'APP_DIRS': True."
        if (CHECKOUT_TEMPLATES / "hitl").is_dir():
            hint += (
                f" This is an editable install, so add {str(CHECKOUT_TEMPLATES)!r} to its 'DIRS'."
            )
        yield Error("HITL Desk's templates cannot be found.", hint, id="approvals.E005")
        return
    for path in CONTEXT_PROCESSORS:
        if path not in backend.engine.context_processors:
            hint = f"Add {path!r} to the 'context_processors' in TEMPLATES."
            yield Error("HITL Desk's pages lack a context processor.", hint, id="approvals.E006")


def _urls() -> Iterator[CheckMessage]:
    if not (getattr(settings, "ROOT_URLCONF", None) and _has_route("hitl:inbox")):
        hint = 'Add path("desk/", include("approvals.urls")) to your URLs, with any prefix.'
        hint += " It must not be inside another namespace."
        yield Error(
            "The project's URLs have no top-level namespace “hitl”.", hint, id="approvals.E007"
        )
        return
    if not _has_login_page():
        yield Warning(
            f"LOGIN_URL is {str(settings.LOGIN_URL)!r}, where there is no page to sign in.",
            "Set it to your sign-in page, or include django.contrib.auth.urls.",
            id="approvals.W002",
        )
    if not _has_route("admin:run-history", UUID(int=0)):
        yield Warning(
            "No admin site has HITL Desk's pages, so policies and history cannot be reached.",
            "Add admin.site.urls to your URLs, or call approvals.admin.register(your_site).",
            id="approvals.W003",
        )


def _has_route(name: str, *arguments: object) -> bool:
    try:
        return bool(reverse(name, args=arguments))
    except NoReverseMatch:
        return False


def _has_login_page() -> bool:
    try:
        url = urlsplit(resolve_url(settings.LOGIN_URL))
    except NoReverseMatch:
        return False
    return bool(url.netloc or is_valid_path("/" + url.path.removeprefix(get_script_prefix())))
