from tests.delivery.receiver import hang
from tests.delivery.servers import text_of


def test_a_server_mails_and_calls_back_while_another_receiver_hangs(desk, smtp, listen, eventually):
    desk.add_users({"reviewer": "Reviewers", "requester": "Requesters"})
    hanging, receiver = listen(hang), listen()
    receiver.secret = desk.python(
        "from approvals.delivery.models import Endpoint\n"
        f"Endpoint.objects.create(name='hangs', url={hanging.url!r})\n"
        f"print(Endpoint.objects.create(name='works', url={receiver.url!r}).secret)"
    ).split()[-1]
    mail_url = f"smtp://127.0.0.1:{smtp.port.number}"
    server = desk.serve(env={"HITL_EMAIL_URL": mail_url, "HITL_WEBHOOK_TIMEOUT_SECONDS": 600})

    request = {"workflow": "ask", "input": {"title": "Refund?", "details": {"amount": 5}}}
    desk.api("requester").post("/runs", json=request).raise_for_status()
    item = eventually(lambda: hanging.requests and receiver.events)[0]["data"]
    asked = eventually(lambda: smtp.messages)[0]
    assert asked["To"] == "reviewer@example.com"
    assert item["url"] == f"{desk.url}/inbox/{item['id']}"
    assert item["url"] in text_of(asked)

    decisions = f"/approvals/{item['id']}/decisions"
    desk.api("reviewer").post(decisions, json={"action": "approve"}).raise_for_status()
    eventually(lambda: len(receiver.events) == 3 and len(smtp.messages) == 2)
    assert [each["type"] for each in receiver.events[1:]] == ["approval.decided", "run.done"]
    assert smtp.messages[1]["To"] == "requester@example.com"
    assert "By: reviewer" in text_of(smtp.messages[1])
    assert len(hanging.requests) == 1
    server.stop()
    assert (server.returncode, "Traceback" in server.log) == (0, False)
