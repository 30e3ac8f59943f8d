"""The region that feeds the picture of a run's graph."""

from approvals.live.regions.runs import shown_run
from approvals.live.registry import Content, as_id, region
from workflows.db.user_model import User
from workflows.history.diagram import picture_of
from workflows.lib import strict_json
from workflows.pubsub import run_topic


@region("picture")
def picture(user: User, run_id: str) -> Content:
    run = shown_run(user, as_id(run_id))
    return Content({"picture": strict_json.dumps(picture_of(run))}, [run_topic(run.pk)], 0.5)
