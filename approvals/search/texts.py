"""Says which words find a run or an item: only those that its pages show.

Each function returns columns of a row in `approvals.models.search`. The migration passes rows of
its own models, so read only fields here.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from django.utils import translation
from django.utils.translation import gettext_noop

from approvals.models.search import fold
from approvals.questions import kind_of
from approvals.questions.labels import workflow_label
from approvals.search.tokens import tokens_of
from approvals.search.words import SHORT_ID, search_text, spaced
from workflows import conf as engine_conf
from workflows.hidden_results import unreviewed_calls, withhold

# By the tone of the decision, or else by the item's status.
OUTCOME_OF = {"approve": "approved", "reject": "rejected", "neutral": "answered"}
OUTCOMES = {
    "approved": gettext_noop("Approved"),
    "rejected": gettext_noop("Rejected"),
    "answered": gettext_noop("Answered"),
    "cancelled": gettext_noop("Cancelled"),
    "superseded": gettext_noop("Superseded"),
}

Columns = dict[str, str]


def status_tag(is_waiting: bool) -> str:
    return "is:waiting" if is_waiting else "is:closed"


def outcome_tag(outcome: str) -> str:
    return f"outcome:{outcome}"


def decider_tag(name: str) -> str:
    """The tag of a person who decided. The name is in hex, as a tag may have no spaces."""
    return f"by:{fold(name).encode().hex()}"


def of_run(run: Any) -> Columns:
    """A run's words. A fork adds its state, as its input is its original's and shows no edit."""
    state = run.state if run.forked_from_id else None
    readable = withhold(state, unreviewed_calls(state), "")
    text = spaced(_run_words(run, run.input), search_text(readable))
    return {"text": text, "tags": spaced(_id_tags(run.pk)), "tokens": _tokens(text, run.pk)}


def of_question(approval: Any, run: Any, input: Any) -> Columns:
    """An item's words that never change: those of its question, and of its run."""
    text = spaced(fold(approval.search), _run_words(run, input))
    return {"text": text, "tokens": _tokens(text, approval.pk, run.pk)}


def of_answers(approval: Any, decisions: Sequence[Any], comments: Sequence[str]) -> Columns:
    """The columns that change as people decide and comment. Give both lists oldest first."""
    counted = [each for each in decisions if not each.void]
    tags = [status_tag(approval.status == "pending")]
    names = [_who_and_what(each) for each in counted]
    if outcome := _outcome(approval, counted):
        tags += [outcome_tag(outcome), *(decider_tag(each.by) for each in counted if each.by)]
        names.append(_in_each_language(lambda: translation.gettext(OUTCOMES[outcome])))
    has_secrets = kind_of(approval.kind).hides_result
    edits = [each.value for each in counted if each.action == "edit"]
    reasons = [each.value for each in counted if each.action != "edit"]
    # Each of these has its own allowance of characters, which the latest words get first.
    may_quote = [edits, [each.comment for each in counted], list(comments)]
    quoting = [search_text(values[::-1]) for values in may_quote]
    void = [[_who_and_what(each), each.comment, each.value] for each in decisions if each.void]
    texts = {
        "said": spaced(search_text(names), search_text(reasons), *([] if has_secrets else quoting)),
        "secret": spaced(*quoting) if has_secrets else "",
        "void": spaced(search_text(void[::-1])),
    }
    return texts | {
        "tags": spaced(_id_tags(approval.pk, approval.run_id), *tags),
        "later_tokens": tokens_of(" ".join(texts.values()), " ".join(tags)),
    }


def _outcome(approval: Any, counted: Sequence[Any]) -> str:
    """As the item's badge has it. The first decision gave the answer, and the others agreed."""
    if approval.status == "decided":
        return OUTCOME_OF[counted[0].tone] if counted else "answered"
    return "" if approval.status == "pending" else str(approval.status)


def _who_and_what(decision: Any) -> list[Any]:
    return [decision.by, decision.label, decision.translations]


def _run_words(run: Any, input: Any) -> str:
    """The words of a run's input and names.

    Left out are its context, which only admins read, and its requester, who may be renamed.
    """
    names = _workflow_names(run.workflow, str(engine_conf.GRAPHS.value.get(run.workflow)))
    return search_text(run.title, run.key, run.workflow, names, input)


@functools.cache
def _workflow_names(workflow: str, graph: str) -> list[str]:
    """A workflow's name in each language. Cached for imports, by the `graph` that has the name."""
    return _in_each_language(lambda: workflow_label(workflow))


def _in_each_language(say: Callable[[], str]) -> list[str]:
    said = []
    for language in engine_conf.LANGUAGES:
        with translation.override(language):
            said.append(say())
    return said


def _id_tags(*ids: UUID) -> str:
    """Ids are tags, which match whole. As text, a short number would be found inside them."""
    return " ".join(f"{each.hex[:SHORT_ID]} {each.hex}" for each in ids)


def _tokens(text: str, *ids: UUID) -> str:
    return tokens_of(spaced(text, *(each.hex[:SHORT_ID] for each in ids)))
