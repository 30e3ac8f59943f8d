"""Each thing that a project can leave out is named by a check, with a hint, and nothing crashes."""

import pytest

RUN_CHECKS = """
from django.conf import settings
from django.core import checks
from django.test import override_settings

def without(setting, word):
    return {{setting: [each for each in getattr(settings, setting) if word not in each]}}

def templates(**changes):
    return {{"TEMPLATES": [settings.TEMPLATES[0] | changes]}}

def urls(*kept):
    module = type(sys)(f"urls_{{len(sys.modules)}}")
    everything = __import__("mysite.urls").urls.urlpatterns
    module.urlpatterns = [each for each in everything if str(each.pattern) in kept]
    sys.modules[module.__name__] = module
    return {{"ROOT_URLCONF": module.__name__}}

class Elsewhere:
    def db_for_write(self, model, **hints):
        return "other"

result = {{}}
for change in {changes!r}:
    with override_settings(**eval(change)):
        found = [m for m in checks.run_checks() if m.id.startswith(("workflows", "approvals"))]
        result[change] = [[m.id, m.msg + " " + m.hint] for m in found]
"""
CHANGES = {
    "{}": None,
    "{'HITL_CONCURRENCY': 0}": ("workflows.E004", "Its default is 10"),
    "{'HITL_GRAPHS': ['shop.graphs:graph']}": ("workflows.E004", "a dict such as"),
    "{'USE_TZ': False}": ("workflows.E005", "USE_TZ = True"),
    "{'DATABASE_ROUTERS': [Elsewhere()]}": ("workflows.E006", "routers"),
    "{'HITL_GRAPHS': {}}": ("workflows.W007", "names no graph"),
    "{'HITL_GRAPHS': {'refund': 'shop.grahps:graph'}}": ("workflows.W007", "shop.grahps"),
    "{'HITL_GRAPHS': {'refund': 'shop.graphs.graph'}}": ("workflows.W007", "shop.graphs:refund"),
    "{'CHANNEL_LAYERS': {}}": ("workflows.W008", "RedisPubSubChannelLayer"),
    "{'CHANNEL_LAYERS': {'hitl': {'BACKEND': 'channels.layers.InMemoryChannelLayer'}}}": (
        "workflows.W008",
        "both poll",
    ),
    "{'HITL_UNDO_SECONDS': '5'}": ("approvals.E001", "a number from 0"),
    "{'HITL_URL': 'shop.example.com'}": ("approvals.E001", "https://"),
    "without('INSTALLED_APPS', 'htmx')": ("approvals.E002", "Add 'django_htmx'"),
    "without('MIDDLEWARE', 'MessageM')": ("approvals.E003", "MessageMiddleware' to MIDDLEWARE"),
    "templates(APP_DIRS=False)": ("approvals.E005", "'APP_DIRS': True"),
    "templates(OPTIONS={})": ("approvals.E006", "'context_processors'"),
    "urls('admin/', 'accounts/')": ("approvals.E007", 'include("approvals.urls")'),
    "without('INSTALLED_APPS', 'delivery')": ("approvals.W001", "approvals.delivery"),
    "urls('admin/', 'desk/')": ("approvals.W002", "/accounts/login/"),
    "urls('accounts/', 'desk/')": ("approvals.W003", "approvals.admin.register"),
}


@pytest.fixture(scope="module")
def found(make_host, require):
    host = make_host()
    with require():
        host.add_live_updates()
    if not host.postgres:
        options = 'DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE"}'
        host.append("mysite/settings.py", options)
    return host.python(RUN_CHECKS.format(changes=list(CHANGES)))


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_brings_its_own_message_alone(found, change):
    if CHANGES[change] is None:
        assert found[change] == []
    else:
        check, words = CHANGES[change]
        assert {each for each, _ in found[change]} == {check}
        assert words in found[change][0][1]


def test_a_stock_project_has_warnings_only_and_deploy_loads_its_graphs(make_host):
    host = make_host()
    host.append("shop/graphs.py", "raise KeyError('BANK_TOKEN')")
    (host.directory / "shop/trials.py").write_text("")
    said = host.manage("check").stderr
    assert ("workflows.W006" in said, "workflows.W008" in said) == (not host.postgres, True)
    deploying = host.manage("check", "--deploy", check=False)
    assert deploying.returncode == 1
    for words in ("workflows.E001", "BANK_TOKEN", "entry in HITL_GRAPHS", "approvals.W004"):
        assert words in deploying.stderr


def test_a_user_model_without_groups_and_a_missing_app_are_named(make_host):
    host = make_host("company.settings")
    models = host.directory / "company/people/models.py"
    models.write_text(models.read_text().replace(", PermissionsMixin):", "):"))
    assert "approvals.E004" in host.manage("check", check=False).stderr
    host.append("company/settings.py", "INSTALLED_APPS.remove('workflows')")
    assert "needs 'workflows' in INSTALLED_APPS" in host.manage("check", check=False).stderr
    host.append("company/settings.py", "INSTALLED_APPS.remove('approvals')")
    assert "needs 'approvals' in INSTALLED_APPS" in host.manage("check", check=False).stderr
