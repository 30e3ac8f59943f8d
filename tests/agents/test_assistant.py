import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from hitl_site.config import email
from hitl_site.examples import assistant
from hitl_site.examples.scratch import SAMPLE_FILES
from tests.agents.bundled import chat, decide_each, last_words, results
from tests.agents.scripts import calls

LETTER = {"to": "team@example.com", "subject": "Hello", "body": "Hello"}


@pytest.fixture
def folder(settings):
    return lambda run: settings.HITL_DATA_DIR / "scratch" / f"run-{run.id}"


@pytest.mark.parametrize(
    ("answer", "deleted", "said"),
    [
        ("approve", ["old_report.txt"], "Deleted old_report.txt."),
        (("edit", {"path": "notes.txt"}), ["notes.txt"], "changed my call. Deleted notes.txt."),
        (("reject", "Keep it"), [], "did not run. Their reason: Keep it"),
        (("reply", "Archived"), [], "A reviewer supplied its result: Archived"),
    ],
)
def test_only_the_approved_file_is_deleted(drive, ran, folder, answer, deleted, said):
    run = drive("assistant", chat("Delete old_report.txt"))
    assert ran == []
    assert said in last_words(decide_each(run, answer))
    assert ran == [f"delete_file {name}" for name in deleted]
    assert {file.name for file in folder(run).iterdir()} == SAMPLE_FILES.keys() - deleted


def test_an_edit_that_leaves_the_folder_goes_back_to_the_reviewer(drive, ran):
    run = drive("assistant", chat("Delete old_report.txt"))
    assert "must stay inside" in decide_each(run, ("edit", {"path": "../notes.txt"})).item.error
    assert ran == []


@pytest.mark.parametrize(
    ("answer", "body"),
    [(["approve"], SAMPLE_FILES["salaries.csv"].strip()), (["edit", "Two roles."], "Two roles.")],
)
def test_an_email_holds_only_what_the_reviewer_let_through(drive, ran, mailoutbox, answer, body):
    run = drive("assistant", chat("读取salaries.csv并发给team@example.com"))
    assert (run.item.kind, ran) == ("tool_result", ["read_file salaries.csv"])
    assert (run.decide(*answer).item.kind, mailoutbox) == ("tool_batch", [])
    assert "发送给 team@example.com" in last_words(run.decide("approve"))
    assert [(each.to, each.body) for each in mailoutbox] == [(["team@example.com"], body)]
    assert len(ran) == 2


def test_withholding_a_file_stops_the_agent(drive, ran, mailoutbox):
    run = drive("assistant", chat("Read salaries.csv and mail team@example.com")).decide("reject")
    assert (run.status, ran, mailoutbox) == ("done", ["read_file salaries.csv"], [])
    assert "warehouse lead" not in str(run.state)


def test_each_call_of_a_turn_gets_its_own_answer(drive, ran, mailoutbox):
    run = drive("assistant", chat("Delete notes.txt and tell team@example.com"))
    decide_each(run, "reject", ("edit", {"to": "leads@example.com", "subject": "Kept"}))
    assert ran == ["send_email leads@example.com Kept"]
    assert [each.to for each in mailoutbox] == [["leads@example.com"]]
    assert "declined delete_file" in last_words(run)
    assert "Sent “Kept” to leads@example.com." in last_words(run)


def test_each_run_has_its_own_files_and_lists_them_freely(drive, ran):
    drive("assistant", chat("Delete notes.txt")).decide("approve")
    assert last_words(drive("assistant", chat("List the files"))) == ", ".join(SAMPLE_FILES)


def test_prune_deletes_the_folders_of_pruned_runs_only(drive, ran, folder, tmp_path):
    done, waiting = (drive("assistant", chat(text)) for text in ("List files", "Delete notes.txt"))
    (outside := tmp_path / "outside.txt").write_text("private")
    (folder(done) / "linked").symlink_to(tmp_path)
    for spares_it in ([], ["--chats", "--dry-run"]):
        call_command("prune", "--older-than=0", *spares_it)
        assert folder(done).exists()
    call_command("prune", "--older-than=0", "--chats")
    assert [each.exists() for each in (folder(done), folder(waiting), outside)] == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize("tool", ["read_file", "delete_file"])
def test_no_path_leads_out_of_the_folder(play, ran, folder, tmp_path, tool):
    (outside := tmp_path / "outside.txt").write_text("private")
    paths = [str(outside), "../beside.txt", "link.txt", "linked/outside.txt", "notes.txt\0"]
    paths += ["", ".", "n" * 5000, 7, "absent.txt"]
    first = calls(("delete_file", {"path": "notes.txt"}))
    run = play(assistant, first, *(calls((tool, {"path": path})) for path in paths))
    (folder(run).parent / "beside.txt").write_text("private")
    (folder(run) / "link.txt").symlink_to(outside)
    (folder(run) / "linked").symlink_to(tmp_path)
    assert (run.decide("reject").status, ran, outside.exists()) == ("done", [], True)
    refusals = results(run)[1:]
    assert len(refusals) == len(paths)
    assert all(each.startswith("Refused: The") for each in refusals)


def test_a_file_that_became_a_link_after_the_question_is_left_alone(drive, ran, folder, tmp_path):
    run = drive("assistant", chat("Delete notes.txt"))
    (outside := tmp_path / "outside.txt").write_text("private")
    (folder(run) / "notes.txt").unlink()
    (folder(run) / "notes.txt").symlink_to(outside)
    assert "follow no link" in last_words(run.decide("approve"))
    assert (ran, outside.exists()) == ([], True)


def test_a_bad_header_is_refused_before_anyone_is_asked(play, ran, mailoutbox):
    subjects = ["Hi\nBcc: other@example.com", "Hi\r", "Hi\u2028there", "", "x" * 201, None]
    addresses = ["team", "a@example.com, b@example.com", "a@example.com\n", ["a@example.com"]]
    bad = [*({"subject": each} for each in subjects), *({"to": each} for each in addresses)]
    run = play(assistant, *(calls(("send_email", LETTER | each)) for each in bad))
    assert (run.status, run.approvals.count(), ran, mailoutbox) == ("done", 0, [], [])
    assert [each[:12] for each in results(run)] == ["Refused: The"] * len(bad)


def test_without_a_mail_server_nothing_is_said_to_be_sent(drive, ran, settings, capsys):
    settings.EMAIL_BACKEND = email.server().backend
    run = drive("assistant", chat("Greet team@example.com")).decide("approve")
    assert "no mail server is set" in last_words(run)
    assert "To: team@example.com" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("url", "read"),
    [
        ("smtp://mail.example.com", ("smtp", 25, "", "")),
        ("smtp+tls://a%40b:p%2F@mail.example.com", ("smtp+tls", 587, "a@b", "p/")),
        ("smtps://mail.example.com:2465/", ("smtps", 2465, "", "")),
    ],
)
def test_the_mail_server_is_read_from_its_url(monkeypatch, url, read):
    monkeypatch.setenv("HITL_EMAIL_URL", url)
    server = email.server()
    assert (server.scheme, server.port, server.user, server.password) == read
    assert (server.host, ".smtp." in server.backend) == ("mail.example.com", True)


@pytest.mark.parametrize("url", ["http://a:hush@host", "smtp://a:hush/x@host", "smtp://a:hush@"])
def test_a_bad_mail_url_is_refused_without_its_password(monkeypatch, url):
    monkeypatch.setenv("HITL_EMAIL_URL", url)
    with pytest.raises(ImproperlyConfigured, match="HITL_EMAIL_URL") as error:
        email.server()
    assert "hush" not in str(error.value)


@pytest.mark.parametrize("sender", ["desk", "desk@example.com\nBcc: other@example.com"])
def test_a_bad_sender_is_refused(monkeypatch, sender):
    monkeypatch.setenv("HITL_EMAIL_FROM", sender)
    with pytest.raises(ImproperlyConfigured, match="HITL_EMAIL_FROM"):
        email.sender()
