"""The bundled workflows, written against the public API only."""

# Served when there is no langgraph.json.
EXAMPLES = {name: f"{__name__}.{name}:graph" for name in ["order_risk"]}

# Always served.
BUILT_IN = {"ask": f"{__name__}.ask:graph"}
