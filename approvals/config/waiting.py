"""Names the workflow in which a change waits. A worker imports its graph on first use."""

from approvals.conf import CHANGE_WORKFLOW
from workflows.graphs import registry

registry.INTERNAL[CHANGE_WORKFLOW] = "approvals.config.graph:graph"
