import io

import pytest
from django.core.management import call_command


@pytest.fixture
def hitl(transactional_db):
    def run(*arguments):
        call_command(*arguments, stdout=(printed := io.StringIO()))
        return printed.getvalue()

    return run
