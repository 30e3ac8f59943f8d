"""Finds running servers whose secret key differs from ours.

Each server shows a mark, a digest of its key, on connections that end when it does. Those are its
connections to PostgreSQL. A pooler's connections outlive their clients and keep their names, so
behind one the mark is a group that the server joins on Redis.
"""

import hashlib
import logging

import redis
from django.conf import settings
from django.db import connection
from django.utils.crypto import salted_hmac

from workflows.db.statements import is_direct
from workflows.pubsub import hub

logger = logging.getLogger(__name__)

SERVER = "hitl serve"
# Servers of different releases compare their marks during an upgrade, so this text must stay.
KEY_MARK_SALT = "hitl_site.refusals"


def another_key_is_in_use() -> bool:
    """This also shows our own mark to the servers that start later."""
    mark = salted_hmac(KEY_MARK_SALT, "", algorithm="sha256").hexdigest()[:8]
    return _on_postgres(mark) if is_direct(connection) else _on_redis(mark)


def _on_postgres(mark: str) -> bool:
    options = connection.settings_dict["OPTIONS"]
    if options["application_name"] != SERVER:  # The database's URL gave a name of its own.
        return False
    options["application_name"] = ours = f"{SERVER} {mark}"
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND starts_with(application_name, %s) AND application_name <> %s",
            [f"{SERVER} ", ours],
        )
        return cursor.fetchone() is not None


def _on_redis(mark: str) -> bool:
    if not (layer := settings.CHANNEL_LAYERS["default"].get("CONFIG")):
        return False
    # Desks on different databases may share a Redis.
    database = "{HOST}:{PORT}/{NAME}".format_map(connection.settings_dict)
    servers = f"hitl.server.{hashlib.sha256(database.encode()).hexdigest()[:8]}."
    hub.groups.add(servers + mark)
    try:
        with redis.Redis.from_url(layer["hosts"][0]["address"], socket_timeout=2) as client:
            joined = client.pubsub_channels(f"*{servers}*")
    except redis.RedisError:
        logger.warning("Redis gave no answer, so other servers' secret keys were not compared.")
        return False
    return any(not name.endswith(mark.encode()) for name in joined)
