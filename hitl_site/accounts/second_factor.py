"""Sets up, checks and removes an account's authenticator app."""

import secrets
from datetime import timedelta

import pyotp
from django.conf import settings
from django.contrib.auth.models import User  # noqa: TID251
from django.db import transaction
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from approvals import audit
from hitl_site.accounts.services import end_sessions
from hitl_site.accounts.throttle import pause_minutes
from hitl_site.accounts.tokens import digest_of
from hitl_site.models import SecondFactor
from workflows.db import clock
from workflows.errors import Invalid
from workflows.lib.encryption import Locked

STEP_SECONDS = 30
RECOVERY_CODES = 10


def is_on(user: User) -> bool:
    return SecondFactor.objects.filter(user=user).exists()


@transaction.atomic
def set_up(user: User, secret: str, code: str, *, session_key: str | None) -> list[str]:
    """Returns the recovery codes, which cannot be had again. Their other sessions end."""
    if (step := _step_of(secret, _plain(code))) is None:
        raise Invalid(_wrong_code())
    codes = [
        "-".join(secrets.token_hex(2) for _part in range(5)) for _each in range(RECOVERY_CODES)
    ]
    recovery = [digest_of(_plain(each)) for each in codes]
    SecondFactor(user=user, secret=secret, last_step=step, recovery=recovery).save()
    end_sessions(user, keep=session_key)
    audit.record("account.second_factor_on", user, data={"account": user.username})
    return codes


@transaction.atomic
def remove(user: User, actor: User | None, *, session_key: str | None = None) -> None:
    if SecondFactor.objects.filter(user=user).delete()[0]:
        end_sessions(user, keep=session_key)
        audit.record("account.second_factor_off", actor, data={"account": user.username})


def check(user: User, code: str) -> None:
    """Take a code from the app, or a recovery code. Each works once.

    Wrong ones count for the account, from wherever they come: whoever sends them has its password.
    """
    with transaction.atomic():
        factor, now = SecondFactor.objects.select_for_update().get(user=user), clock.now()
        if factor.paused_until and now < factor.paused_until:
            message = _("Too many wrong codes. Try again in %(minutes)d minutes.")
            raise Invalid(message % {"minutes": pause_minutes()})
        is_right = _use(factor, _plain(code))
        factor.wrong_codes = 0 if is_right else factor.wrong_codes + 1
        if factor.wrong_codes >= settings.AXES_FAILURE_LIMIT:
            factor.wrong_codes, factor.paused_until = 0, now + timedelta(minutes=pause_minutes())
            audit.record("account.codes_paused", data={"account": user.username})
        factor.save()
    if not is_right:
        raise Invalid(_wrong_code())


def _use(factor: SecondFactor, code: str) -> bool:
    if (digest := digest_of(code)) in factor.recovery:
        factor.recovery.remove(digest)
        audit.record("account.recovery_code_used", factor.user, data={"left": len(factor.recovery)})
        return True
    step = None if isinstance(factor.secret, Locked) else _step_of(factor.secret, code)
    if step is None or step <= factor.last_step:
        return False
    factor.last_step = step
    return True


def _step_of(secret: str, code: str) -> int | None:
    """The steps on either side count too, for a phone's clock and a slow line."""
    now, codes = int(clock.now().timestamp()) // STEP_SECONDS, pyotp.TOTP(secret)
    steps = (now + 1, now, now - 1)
    return next(
        (step for step in steps if constant_time_compare(code, codes.generate_otp(step))), None
    )


def _plain(code: str) -> str:
    return "".join(code.lower().replace("-", "").split())


def _wrong_code() -> str:
    return _("That code is wrong, or has been used. Wait for the next one, and type that.")
