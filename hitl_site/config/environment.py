"""Reads the HITL_* variables. A wrong value stops start-up with a message that names it."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import SplitResult, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from workflows.conf import Setting, count, split_keys

T = TypeVar("T")


def read(setting: Setting[T]) -> T:
    """A numeric setting, from the variable of its name."""
    if not (text := os.environ.get(setting.name)):
        return setting.default
    with contextlib.suppress(ValueError):
        number = float(text)
        value: Any = int(number) if number.is_integer() else number
        if setting.accepts(value):
            return cast(T, value)
    raise ImproperlyConfigured(f"{setting.name} must be {setting.must_be}, not {text!r}.")


def secret(setting: Setting[str]) -> str:
    """A text that no message may quote."""
    if not setting.accepts(text := os.environ.get(setting.name, setting.default)):
        raise ImproperlyConfigured(f"{setting.name} must be {setting.must_be}.")
    return text


def flag(name: str) -> bool:
    return os.environ.get(name, "").lower() in {"1", "true", "yes", "on"}


def proxies() -> int:
    """How many proxies stand in front of the server."""
    text = os.environ.get("HITL_BEHIND_PROXY", "").lower()
    if text in {"", "0", "false", "no", "off"}:
        return 0
    return 1 if flag("HITL_BEHIND_PROXY") else read(count("HITL_BEHIND_PROXY", 1))


def log_level() -> str:
    levels = ["DEBUG", "INFO", "WARNING", "ERROR"]
    text = os.environ.get("HITL_LOG_LEVEL") or "INFO"
    if text.upper() not in levels:
        raise ImproperlyConfigured(
            f"HITL_LOG_LEVEL must be one of {', '.join(levels)}, not {text!r}."
        )
    return text.upper()


def data_dir() -> Path:
    path = Path(os.environ.get("HITL_DATA_DIR") or ".hitl").resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot create the data directory {path}: {error.strerror}. Set HITL_DATA_DIR."
        ) from None
    return path


def kept_secret(file: Path, length: int = 48) -> str:
    """The secret in `file`, made on first use. Processes that start together get the same one."""
    try:
        if not file.exists():
            with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
                draft.write(secrets.token_urlsafe(length))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, file)
    except FileExistsError:
        pass
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot write {file}: {error.strerror}.") from None
    try:
        return file.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {file}: {error.strerror}.") from None


def public_url() -> SplitResult | None:
    text = os.environ.get("HITL_URL")
    return _origin("HITL_URL", text) if text else None


def origins(name: str) -> list[str]:
    """With commas between them. They are spelt as browsers send them."""
    found = [_origin(name, each.lower()) for each in split_keys(os.environ.get(name, ""))]
    usual = {"http": ":80", "https": ":443"}
    return [each.geturl().removesuffix(usual[each.scheme]) for each in found]


def _origin(name: str, text: str) -> SplitResult:
    with contextlib.suppress(ValueError):  # Of a broken IPv6 address or port.
        url = urlsplit(text.rstrip("/"))
        extras = url.path or url.query or url.fragment or "@" in url.netloc or "*" in url.netloc
        if url.scheme in {"http", "https"} and url.hostname and url.port != 0 and not extras:
            return url
    raise ImproperlyConfigured(
        f"{name} must look like https://desk.example.com, with no path, not {text!r}."
    )


def database(directory: Path) -> dict[str, Any]:
    if not (url := os.environ.get("HITL_DATABASE_URL")):
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": directory / "hitl.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # Without IMMEDIATE, writers fail with "database is locked" instead of waiting.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                # FULL, because an accepted decision must survive a power cut.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "HITL_DATABASE_URL must start with postgresql://. Leave it unset to use SQLite."
        )
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(url, conn_health_checks=True))
    except ValueError:
        raise ImproperlyConfigured(
            "HITL_DATABASE_URL cannot be read. Percent-encode special characters in its password."
        ) from None
    size = read(count("HITL_DATABASE_POOL", 20))
    # By default the pool doubles its delay between attempts for five minutes, and would go on
    # sleeping long after the database is back. Once it gives up, the next request starts afresh.
    pool = {"min_size": min(2, size), "max_size": size, "timeout": 5, "reconnect_timeout": 2}
    config["OPTIONS"] = {"connect_timeout": 5, "pool": pool, **config.get("OPTIONS", {})}
    # Django's forms and commands would keep cursors open, which a transaction pooler loses.
    config["DISABLE_SERVER_SIDE_CURSORS"] = True
    return config


def channel_layer() -> dict[str, Any]:
    if not (url := os.environ.get("HITL_REDIS_URL")):
        if os.environ.get("HITL_DATABASE_URL"):
            return {"BACKEND": "hitl_site.server.postgres_layer.PostgresLayer"}
        return {"BACKEND": "channels.layers.InMemoryChannelLayer"}
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise ImproperlyConfigured("HITL_REDIS_URL must start with redis://, rediss:// or unix://.")
    # The pub/sub layer outlives a Redis restart, and wakes every worker. The core layer does
    # neither. redis-py's default time-out of 5 s would end an idle connection.
    host = {"address": url, "socket_timeout": 15, "socket_connect_timeout": 2}
    return {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [host], "prefix": "hitl"},
    }
