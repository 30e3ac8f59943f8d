from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from approvals.views import bulk, decisions, inbox, polling, runs, start, teamwork

urlpatterns = [
    path("", inbox.home, name="home"),
    path("login", LoginView.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("inbox", inbox.inbox, name="inbox"),
    path("inbox/<uuid:approval_id>", inbox.item, name="item"),
    path("inbox/<uuid:approval_id>/decide", decisions.decide, name="decide"),
    path("inbox/<uuid:approval_id>/preview", decisions.preview, name="preview"),
    path("inbox/<uuid:approval_id>/cancel", decisions.cancel, name="cancel-item"),
    path("inbox/<uuid:approval_id>/agree", teamwork.agree, name="agree"),
    path("inbox/<uuid:approval_id>/reload", teamwork.reload, name="reload"),
    path("inbox/<uuid:approval_id>/claim", teamwork.claim, name="claim"),
    path("inbox/<uuid:approval_id>/assign", teamwork.assign, name="assign"),
    path("inbox/<uuid:approval_id>/comment", teamwork.comment, name="comment"),
    path("inbox/take-next", teamwork.take_next, name="take-next"),
    path("inbox/bulk", bulk.confirm, name="bulk"),
    path("inbox/bulk/apply", bulk.apply, name="bulk-apply"),
    path("decided", inbox.decided, name="decided"),
    path("runs", runs.run_list, name="runs"),
    path("runs/<uuid:run_id>", runs.run_detail, name="run"),
    path("runs/<uuid:run_id>/cancel", runs.cancel, name="cancel-run"),
    path("runs/<uuid:run_id>/message", runs.send_message, name="send-message"),
    path("runs/<uuid:run_id>/retry", runs.retry, name="retry-run"),
    path("runs/<uuid:run_id>/ask-again", runs.ask_again, name="ask-again"),
    path("start", start.choose, name="workflows"),
    path("start/<path:name>", start.start, name="start"),
    path("live", polling.poll, name="live"),
]
