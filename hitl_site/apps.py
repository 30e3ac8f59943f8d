from importlib import import_module

from django.apps import AppConfig

from hitl_site.examples import phrases


class SiteConfig(AppConfig):
    name = "hitl_site"

    def ready(self) -> None:
        import_module("hitl_site.run_log")
        import_module("hitl_site.accounts.locale_middleware")
        import_module("hitl_site.scratch_cleanup")
        phrases.register()
