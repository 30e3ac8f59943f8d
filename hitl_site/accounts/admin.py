"""The admin's pages for people and groups, with every change in the audit trail."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.contrib.auth import admin as stock
from django.contrib.auth.models import Group, User  # noqa: TID251
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext

from approvals.audit.admin_route import AuditedAdmin
from approvals.conf import AUDITORS, GROUPS, POLICY_MANAGERS, REQUESTERS, REVIEWERS
from hitl_site.accounts import admin_forms, letters, second_factor
from hitl_site.accounts.audit import record_change, snapshot
from workflows.errors import Refused

if TYPE_CHECKING:
    StockUserAdmin = stock.UserAdmin[User]
else:
    StockUserAdmin = stock.UserAdmin

PURPOSES = {
    REVIEWERS: _("Decides the items that no policy sends elsewhere"),
    REQUESTERS: _("Starts runs and imports files"),
    POLICY_MANAGERS: _("Edits policies, order rules and forms"),
    AUDITORS: _("Reads everything, and changes nothing"),
}


class Recorded(AuditedAdmin):
    def save_model(self, request: Any, obj: User | Group, form: Any, change: bool) -> None:
        form.before = snapshot(obj)
        super().save_model(request, obj, form, change)

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        form.save_the_rest()
        record_change(form.instance, form.before, request.user)

    def delete_model(self, request: Any, obj: User | Group) -> None:
        self.delete_queryset(request, [obj])

    @transaction.atomic
    def delete_queryset(self, request: Any, queryset: Iterable[User | Group]) -> None:
        doomed = [(each, snapshot(each)) for each in queryset]
        # Deleting an account locks rows of runs, which must come before the trail's lock.
        for each, _before in doomed:
            each.delete()
        for each, before in doomed:
            record_change(each, before, request.user)


class Standing(admin.SimpleListFilter):
    """Those who have left are kept, for the decisions that they signed, but listed apart."""

    title, parameter_name = _("standing"), "standing"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, Any]]:
        return [("left", _("Have left"))]

    def choices(self, changelist: Any) -> Iterator[Any]:
        unfiltered, *others = super().choices(changelist)
        yield from [{**unfiltered, "display": _("Active")}, *others]

    def queryset(self, request: Any, queryset: QuerySet[User]) -> QuerySet[User]:
        return queryset.filter(is_active=self.value() != "left")


class UserAdmin(Recorded, StockUserAdmin):
    form, add_form = admin_forms.PersonForm, admin_forms.NewPersonForm
    change_password_form = admin_forms.NewPasswordForm
    add_form_template = None
    list_display = ["username", "email", "roles", "signs_in_with", "last_login"]
    list_filter = [Standing, "groups"]
    filter_horizontal = ()
    actions = ["invite", "remove_second_factor"]
    readonly_fields = ["signs_in_with", "password_link", "last_login", "date_joined"]
    show_facets = admin.ShowFacets.NEVER

    def get_fieldsets(self, request: Any, obj: User | None = None) -> Any:
        has_subject = settings.HITL_OIDC or hasattr(obj, "identity")
        if obj:
            rights = ["groups", "is_superuser", "is_active"]
            ways = ["signs_in_with", *["password_link"] * letters.takes_password(obj), "last_login"]
        else:
            rights = ["groups", "is_superuser"]
            ways = ["password1", "password2"] * settings.TAKES_PASSWORDS
        return [
            (None, {"fields": ["username", "first_name", "last_name", "email"]}),
            (_("Rights"), {"fields": rights}),
            (_("Signing in"), {"fields": ways + ["subject"] * bool(has_subject)}),
        ]

    def get_queryset(self, request: Any) -> QuerySet[User]:
        people = super().get_queryset(request).select_related("identity", "secondfactor")
        return people.prefetch_related("groups")

    @admin.display(description=_("Rights"))
    def roles(self, user: User) -> str:
        groups = sorted(group.name for group in user.groups.all())
        return ", ".join([pgettext("role", "Admin")] * user.is_superuser + groups) or str(_("None"))

    @admin.display(description=_("Signs in with"))
    def signs_in_with(self, user: User) -> Any:
        if not user.is_active:
            return _("Nothing: they have left")
        if hasattr(user, "identity"):
            return _("Single sign-on")
        if not settings.TAKES_PASSWORDS:
            return _("Nothing: this desk takes no passwords")
        if not user.has_usable_password():
            return _("Nothing yet: no password is set")
        return _("Password and code") if hasattr(user, "secondfactor") else _("Password")

    @admin.display(description=_("Password"))
    def password_link(self, user: User) -> str:
        url = reverse("admin:auth_user_password_change", args=[user.pk])
        return format_html('<a href="{}">{}</a>', url, _("Set a new password"))

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change and form.invites:
            # After the commit, so that no lock is held while the mail server answers.
            transaction.on_commit(partial(self.invite, request, [form.instance]))

    @admin.action(description=_("Mail a link to choose a password"), permissions=["change"])
    def invite(self, request: Any, people: Iterable[User]) -> None:
        for user in people:
            try:
                letters.invite(user, request.user)
            except Refused as error:
                self.message_user(request, str(error), messages.ERROR)
            else:
                sent = _("A link was mailed to %(address)s.")
                if letters.reaches_nobody():
                    sent = _("No mail server is set, so the link for %(address)s is in the log.")
                self.message_user(request, sent % {"address": user.email})

    @admin.action(description=_("Remove the second factor"), permissions=["change"])
    def remove_second_factor(self, request: Any, people: Iterable[User]) -> None:
        for user in people:
            second_factor.remove(user, request.user, session_key=request.session.session_key)
        self.message_user(request, _("Removed. They can set up a new one after their password."))

    def get_deleted_objects(self, objs: Any, request: Any) -> Any:
        """Django's own would list, and ask for the right to delete, each row of their mail log."""
        with transaction.atomic():
            obstacles = [admin_forms.LAST_ADMIN] * admin_forms.leaves_no_admin(objs)
        counts = {User._meta.verbose_name_plural: len(objs)}
        return [str(each) for each in objs], counts, set(), obstacles

    @transaction.atomic
    def delete_queryset(self, request: Any, queryset: Iterable[User | Group]) -> None:
        if admin_forms.leaves_no_admin(each for each in queryset if isinstance(each, User)):
            raise PermissionDenied
        super().delete_queryset(request, queryset)

    def user_change_password(self, request: Any, id: str, form_url: str = "") -> HttpResponse:
        user = self.get_object(request, unquote(id))
        if not user or request.method != "POST":
            return super().user_change_password(request, id, form_url)
        with transaction.atomic():
            before = snapshot(user)
            response = super().user_change_password(request, id, form_url)
            record_change(user, before, request.user)
        return response


class GroupAdmin(Recorded):
    """The groups that give roles keep their names."""

    form = admin_forms.GroupForm
    fields = ["name", "members"]
    list_display = ["name", "purpose", "size"]
    search_fields = ordering = ["name"]

    def get_queryset(self, request: Any) -> QuerySet[Group]:
        size = Count("user", filter=Q(user__is_active=True))
        return Group.objects.annotate(size=size).order_by("name")

    @admin.display(description=_("What it does"))
    def purpose(self, group: Group) -> Any:
        return PURPOSES.get(group.name, _("Decides the items that a policy sends to it"))

    @admin.display(description=_("Active members"), ordering="size")
    def size(self, group: Any) -> Any:
        return group.size

    def get_readonly_fields(self, request: Any, obj: Group | None = None) -> list[str]:
        return ["name"] if obj and obj.name in GROUPS else []

    def has_delete_permission(self, request: Any, obj: Group | None = None) -> bool:
        return not (obj and obj.name in GROUPS) and super().has_delete_permission(request, obj)
