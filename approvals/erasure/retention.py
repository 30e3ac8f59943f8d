"""Erases the runs that ended longer ago than HITL_RETENTION_DAYS."""

import logging
from datetime import timedelta

from approvals import conf
from approvals.erasure import finding
from approvals.erasure.erasing import carry_out
from workflows import periodic
from workflows.db import clock

logger = logging.getLogger(__name__)


@periodic.every(seconds=3600)
def erase_old_runs() -> None:
    if days := conf.RETENTION_DAYS.value:
        plan = finding.for_age(clock.now() - timedelta(days=days))
        if count := carry_out(plan, None):
            logger.info("Erased the runs that ended over %g days ago: %d.", days, count)
