"""The admin's pages for chat channels, which are for admins alone, and for their log."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import get_language_info
from django.utils.translation import gettext_lazy as _

from approvals import audit
from approvals.delivery.addresses import checked_address, host_of
from approvals.delivery.admin_base import ForAdmins, Log
from approvals.delivery.chat import sender
from approvals.delivery.models import Channel, ChatNotice
from workflows.conf import LANGUAGES
from workflows.db import clock

Kind = ChatNotice.Kind
KINDS = {
    Kind.NEW: _("New items"),
    Kind.ESCALATED: _("Escalated items"),
    Kind.OVERDUE: _("Overdue items"),
    Kind.ATTENTION: _("Runs and items that need attention"),
}
SIGNING = (Channel.Service.FEISHU, Channel.Service.DINGTALK)


class ChannelForm(forms.ModelForm):  # type: ignore[type-arg]
    kinds = forms.TypedMultipleChoiceField(
        label=_("It hears of"),
        choices=[(kind.value, words) for kind, words in KINDS.items()],
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
    )
    language = forms.ChoiceField(
        label=_("Language"),
        choices=[(code, get_language_info(code)["name_local"]) for code in LANGUAGES],
    )

    class Meta:
        model = Channel
        fields = ["name", "service", "url", "secret", "group", "kinds", "language", "active"]
        help_texts = {
            "url": _("That of the channel's incoming webhook, workflow or robot."),
            "secret": _("Only for a Feishu or DingTalk robot that checks signatures."),
            "group": _(
                "It hears of this group's items, and of the runs that asked this group. "
                "With none, it hears of all."
            ),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["kinds"] = self.instance.kinds or [kind.value for kind in KINDS]

    def clean_url(self) -> str:
        return checked_address(self.cleaned_data["url"])

    def clean_secret(self) -> str:
        secret: str = self.cleaned_data["secret"]
        if secret and self.cleaned_data.get("service") not in SIGNING:
            raise forms.ValidationError(_("This service takes no signature. Leave this empty."))
        return secret


@admin.register(Channel)
class ChannelAdmin(ForAdmins):
    form = ChannelForm
    list_display = ["name", "service", "group", "active"]
    actions = ["send_test"]
    change_form_template = "admin/hitl/channel.html"

    def save_model(self, request: Any, obj: Channel, form: Any, change: bool) -> None:
        # A mended address is tried at once, and not after the wait that the broken one earned.
        if not change:
            obj.save()
        elif form.has_changed():
            obj.due_at = obj.due_at if obj.lease else clock.now()
            obj.save(update_fields=[*form.changed_data, "due_at"])
        if form.has_changed():
            _audit("saved", obj, request)
        if "_test" in request.POST:
            transaction.on_commit(lambda: self.send_test(request, [obj]))

    def delete_model(self, request: Any, obj: Channel) -> None:
        with transaction.atomic():
            Channel.objects.filter(pk=obj.pk).delete()
            _audit("deleted", obj, request)

    @admin.action(description=_("Send a test message"), permissions=["change"])
    def send_test(self, request: HttpRequest, channels: QuerySet[Channel] | list[Channel]) -> None:
        for channel in channels:
            if error := sender.send_test(channel):
                words = _("The test did not reach “%(name)s”: %(error)s")
                self.message_user(
                    request, words % {"name": channel, "error": error}, messages.ERROR
                )
            else:
                self.message_user(
                    request, _("“%(name)s” took the test message.") % {"name": channel}
                )


@admin.register(ChatNotice)
class ChatNoticeAdmin(Log):
    columns = ("created_at", "channel", "kind", "about", "status", "attempts", "error")
    list_display = columns
    list_filter = ["status", "kind", "channel"]
    list_select_related = ["channel", "approval"]
    fields = [*columns, "tried_at"]

    @admin.display(description=_("About"))
    def about(self, notice: ChatNotice) -> str:
        if notice.approval:
            url = reverse("hitl:item", args=[notice.approval_id])
            return format_html('<a href="{}">{}</a>', url, notice.approval.shown_title)
        if notice.run_id:
            return format_html(
                '<a href="{}">{}</a>', reverse("hitl:run", args=[notice.run_id]), _("Run")
            )
        return ""

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only the list's own filters, so that none reaches a channel's secrets."""
        return lookup in {"status__exact", "kind__exact", "channel__id__exact"}


def _audit(what: str, channel: Channel, request: Any) -> None:
    about = {name: getattr(channel, name) for name in ("name", "service", "kinds", "active")}
    about |= {"host": host_of(channel.url), "group": channel.group and channel.group.name}
    audit.record(f"channel.{what}", request.user, data=about)
