"""The reasons that reviewers can choose from. A rejection gives one by beginning with it."""

from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import Field

from approvals import audit
from approvals.models import ReasonList
from approvals.policies.spec import Name, Strict, validated
from workflows.db.compiled import compiled
from workflows.db.user_model import User


class ReasonsSpec(Strict):
    name: Name
    reasons: list[Annotated[Name, Field(max_length=100)]] = Field(max_length=20)


def listed_for(workflow: str) -> list[str]:
    return next(iter(_listed(workflow=workflow)), [])


def given_in(workflow: str, *said: Any) -> str:
    texts = [f"{each.strip()}:".casefold() for each in said if isinstance(each, str) and each]
    listed = listed_for(workflow) if texts else []
    found = [each for each in listed if any(t.startswith(f"{each}:".casefold()) for t in texts)]
    return max(found, key=len, default="")


def read_all() -> dict[str, dict[str, Any]]:
    return {
        e.workflow: {"name": e.workflow, "reasons": e.reasons} for e in ReasonList.objects.all()
    }


def checked(workflow: str, data: Any) -> dict[str, Any] | None:
    spec = validated(ReasonsSpec, data | {"name": workflow} if isinstance(data, dict) else data)
    return (
        {"name": workflow, "reasons": list(dict.fromkeys(spec.reasons))} if spec.reasons else None
    )


def write(workflow: str, document: dict[str, Any] | None, actor: User | None) -> None:
    if reasons := document["reasons"] if document else []:
        ReasonList.objects.update_or_create(workflow=workflow, defaults={"reasons": reasons})
    else:
        ReasonList.objects.filter(workflow=workflow).delete()
    audit.record("reasons.saved", actor, workflow=workflow, data={"reasons": reasons})


@compiled
def _listed(*, workflow: str) -> QuerySet[ReasonList, list[str]]:
    return ReasonList.objects.filter(workflow=workflow).values_list("reasons", flat=True)
