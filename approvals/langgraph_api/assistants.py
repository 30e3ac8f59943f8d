"""The routes under /assistants."""

from typing import Any, Literal

from django.http import HttpResponse
from ninja import Router

from approvals.langgraph_api.bodies import (
    Body,
    Id,
    IfExists,
    Listing,
    Object,
    as_json,
    left_out,
    no_content,
)
from approvals.langgraph_api.requests import Request
from approvals.models import Assistant
from approvals.threads import assistants, metadata
from workflows.graphs import registry
from workflows.graphs.inputs.schema import pydantic_schema, schema_of
from workflows.graphs.inputs.type_hints import fields_of
from workflows.langgraph_internals import builder_of
from workflows.lib.secret_values import masked
from workflows.lib.values import jsonable

router = Router()


class Change(Body):
    graph_id: str = ""
    name: str = "Untitled"
    description: str = ""
    config: Object = {}
    context: Object = {}
    metadata: Object = {}


class NewAssistant(Change):
    graph_id: str
    assistant_id: Id | None = None
    if_exists: IfExists = "raise"


class Search(Listing):
    graph_id: str = ""
    name: str = ""
    sort_by: Literal["assistant_id", "graph_id", "name", "created_at", "updated_at"] = "created_at"


EVERY = Search()


def describe(assistant: Assistant) -> Object:
    config, context = assistant.config or {}, assistant.context or {}
    # Each of the two fills the other.
    both = config.get("configurable", {}) | context
    return {
        "assistant_id": assistant.pk,
        "graph_id": assistant.workflow,
        "name": assistant.name,
        "description": assistant.description or None,
        "config": masked(config | {"configurable": both} if both else config),
        "context": masked(both),
        "metadata": assistant.metadata,
        "version": assistant.version,
        "created_at": assistant.created_at,
        "updated_at": assistant.updated_at,
    }


def _found(request: Request, search: Search) -> list[Assistant]:
    return [
        each
        for each in assistants.visible(request.auth)
        if search.graph_id in ("", each.workflow)
        and search.name.casefold() in each.name.casefold()
        and metadata.matches(each.metadata, search.metadata)
    ]


@router.post("/assistants/search")
def search(request: Request, body: Search = EVERY) -> HttpResponse:
    return body.sorted_page(list(map(describe, _found(request, body))), body.sort_by)


@router.post("/assistants/count")
def count(request: Request, body: Search = EVERY) -> HttpResponse:
    return as_json(len(_found(request, body)))


@router.post("/assistants")
def create(request: Request, body: NewAssistant) -> Object:
    draft = Assistant(
        workflow=assistants.find(request.auth, body.graph_id).workflow,
        **body.model_dump(include={"name", "description", "config", "context", "metadata"}),
    )
    draft.pk = body.assistant_id or draft.pk
    return describe(assistants.create(request.auth, draft, may_exist=body.if_exists != "raise"))


@router.get("/assistants/{name}")
def get(request: Request, name: str) -> Object:
    return describe(assistants.find(request.auth, name))


@router.patch("/assistants/{name}")
def change(request: Request, name: str, body: Change) -> Object:
    fields = body.model_dump(exclude_unset=True)
    if "graph_id" in fields:
        fields["workflow"] = fields.pop("graph_id")
    return describe(assistants.change(request.auth, name, fields))


@router.delete("/assistants/{name}")
def delete(request: Request, name: str, delete_threads: bool = False) -> HttpResponse:
    if delete_threads:
        raise left_out("delete_threads")
    assistants.delete(request.auth, name)
    return no_content()


@router.get("/assistants/{name}/graph")
def graph(request: Request, name: str, xray: str = "") -> Any:
    workflow = registry.get(assistants.find(request.auth, name).workflow)
    depth = int(xray[:2]) if xray.isascii() and xray.isdigit() else xray.lower() == "true"
    drawn = jsonable(workflow.graph.get_graph(xray=depth).to_json())
    for node in drawn["nodes"]:
        if isinstance(node.get("data"), dict):
            node["data"].pop("id", None)  # The path of its Python class.
    return drawn


@router.get("/assistants/{name}/schemas")
def schemas(request: Request, name: str) -> Any:
    workflow = registry.get(assistants.find(request.auth, name).workflow)
    builder, inputs = builder_of(workflow.graph), workflow.inputs

    def schema(record: Any) -> Object:
        is_chat = inputs.is_chat and "messages" in fields_of(record)
        return schema_of(record, partial=True, reduced=(), is_chat=is_chat)

    # Front ends fill their forms with the defaults, which only Pydantic's own schema has.
    context = pydantic_schema(workflow.graph.context_schema) or inputs.context_schema
    context = context if inputs.context_fields else {}
    return jsonable(
        {
            "graph_id": workflow.name,
            "input_schema": workflow.input_schema,
            "output_schema": builder and schema(builder.output_schema),
            "state_schema": builder and schema(builder.state_schema),
            "config_schema": context or None,
            "context_schema": context or None,
        }
    )
