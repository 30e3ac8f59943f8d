"""How the timeline words audit entries. Questions, votes and comments have their own rows."""

from django.utils.translation import gettext_lazy as _

# For each event: its wording, and the status whose icon it borrows.
RUN_EVENTS = {
    "run.started": (_("The run was started"), "pending"),
    "run.forked": (_("The fork was made"), "pending"),
    "run.continued": (_("The chat was given another message"), "neutral"),
    "run.recovered": (_("Recovered: its worker had stopped, and it was queued again"), "blocked"),
    "run.failed": (_("The run failed"), "failed"),
    "run.blocked": (_("The run was blocked"), "blocked"),
    "run.retried": (_("The run was retried"), "superseded"),
    "run.asked_again": (_("The latest answers were voided, to be asked again"), "superseded"),
    "run.cancelled": (_("The run was cancelled"), "cancelled"),
    "run.done": (_("The run finished"), "done"),
    "run.pruned": (_("The checkpoints were pruned"), "cancelled"),
    "data.erased": (_("The run's data was erased"), "cancelled"),
}
ITEM_EVENTS = {
    "approval.reopened": (_("The workflow refused the answer, and asked again"), "superseded"),
    "approval.undone": (_("An answer was taken back"), "superseded"),
    "approval.superseded": (_("The question was superseded"), "superseded"),
    "approval.form_changed": (_("An admin gave the question other answers"), "pending"),
    "approval.assigned": (_("The question was assigned"), "pending"),
    "approval.passed_on": (_("The question went to another stage"), "pending"),
    "approval.vote_lapsed": (_("A vote stopped counting"), "superseded"),
    "approval.stuck": (_("Too few people were left to decide"), "blocked"),
    "approval.rerouted": (_("An admin routed the question again"), "pending"),
    "approval.escalated": (_("The question was escalated"), "blocked"),
    "approval.overdue": (_("The question became overdue"), "blocked"),
}
