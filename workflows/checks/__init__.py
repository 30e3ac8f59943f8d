"""Django's system checks: of the project's set-up, and of its graphs and waiting runs."""
