"""The region that feeds the picture of a run's graph."""

from django.contrib.auth.models import User

from approvals.live.regions import Content, as_id, region
from approvals.runs import get_run
from workflows import jsontext
from workflows.history.picture import picture_of
from workflows.live import run_topic


@region("picture")
def picture(user: User, run_id: str) -> Content:
    run = get_run(user, as_id(run_id))
    return Content({"picture": jsontext.dumps(picture_of(run))}, [run_topic(run.pk)], 0.5)
