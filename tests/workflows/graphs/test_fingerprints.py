"""A node has one digest on every Python. CI runs this on the oldest and the newest."""

import ast

import pytest

from tests.driving import chain
from workflows.engine.resume_checks import code_change
from workflows.graphs.fingerprints import fingerprint
from workflows.graphs.spelling import spelled
from workflows.models import Pause


def greet(state):
    return {"log": [f"""He said "{state["log"]}" to {"me" if state else "you"}"""]}


@pytest.mark.parametrize(
    "code",
    [
        """f"Pay {order['amount']:,.2f} to {order['name']!r:>{width}}?\"""",
        """f'{{not a field}} {(a if b else c)} "quoted"\\n'""",
        """f"{', '.join((f'{n}: {v}' for n, v in rows))}\"""",
        "{'plain': {'a', 'b'}}",
    ],
)
def test_code_is_written_as_python_3_11_wrote_it(code):
    assert spelled(ast.parse(code)) == code


def test_a_field_is_not_taken_for_text():
    sources = ["f'{a}'", "f'{{a}}'", "f'{a!r}'", "f'{a:r}'", "'{a}'", "f'{b}'"]
    assert len({spelled(ast.parse(each)) for each in sources}) == len(sources)


def test_a_digest_that_0_1_0_took_on_this_python_still_holds():
    graph = chain(greet)
    old, new = fingerprint(graph, ["greet"], ast.unparse), fingerprint(graph, ["greet"])
    assert old != new
    assert [code_change(graph, Pause(code=each)) for each in (old, new)] == [None, None]
    assert "changed while" in code_change(graph, Pause(code={"greet": "0" * 32}))
