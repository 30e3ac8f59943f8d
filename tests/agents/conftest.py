from tests.agents.bundled import play, ran  # noqa: F401
