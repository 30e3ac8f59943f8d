"""The admin's forms for people and groups. They offer only what has an effect."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import AdminPasswordChangeForm, UsernameField
from django.contrib.auth.models import Group, User  # noqa: TID251
from django.contrib.auth.password_validation import validate_password
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from hitl_site.accounts import addresses
from hitl_site.models import Identity

if TYPE_CHECKING:
    ModelForm = forms.ModelForm[Any]
else:
    ModelForm = forms.ModelForm

LAST_ADMIN = _("This would leave no active admin. Make someone else an admin first.")


def leaves_no_admin(going: Iterable[User]) -> bool:
    """Locks the admins, so that two of them cannot remove each other at the same moment."""
    admins = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    keys = set(admins.select_for_update(no_key=True).values_list("pk", flat=True))
    return bool(keys) and keys <= {each.pk for each in going}


class PersonForm(ModelForm):
    subject = forms.CharField(
        label=_("Single sign-on subject"),
        help_text=_(
            "Their ID at the provider. With one, this account signs in only there, "
            "and its groups are replaced by the provider's at each sign-in."
        ),
        max_length=255,
        required=False,
    )

    class Meta:
        model = User
        fields = ["username", "email", "groups", "is_superuser"]
        field_classes = {"username": UsernameField}
        widgets = {"groups": forms.CheckboxSelectMultiple}
        labels = {"is_superuser": pgettext_lazy("role", "Admin")}
        help_texts = {
            "username": _("Their decisions are signed with it."),
            "email": _("It gets their mail, and can reset their password."),
            "groups": _("These say what the person may see and decide."),
            "is_superuser": _("May do everything, including changing accounts."),
            "is_active": _("Untick this when someone leaves. It ends their sessions and tokens."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        identity = Identity.objects.filter(user=self.instance.pk).first()
        self.initial["subject"] = identity.subject if identity else ""

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        others = User.objects.filter(username__iexact=name).exclude(pk=self.instance.pk)
        if "username" in self.changed_data and others.exists():
            raise forms.ValidationError(_("Another account has this name."))
        return name

    def clean_subject(self) -> str:
        subject: str = self.cleaned_data["subject"]
        if subject and "subject" in self.changed_data:
            if not settings.HITL_OIDC:
                raise forms.ValidationError(_("Single sign-on is not set up."))
            taken = Identity.objects.filter(issuer=settings.HITL_OIDC.issuer, subject=subject)
            if other := taken.first():
                message = _("This is the subject of “%(name)s”. Clear it there first.")
                raise forms.ValidationError(message, params={"name": other.user})
        return subject

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        stays = given.get("is_superuser") and given.get("is_active", True)
        if not stays and leaves_no_admin([self.instance]):
            raise forms.ValidationError(LAST_ADMIN)

    def save(self, commit: bool = True) -> Any:
        self.instance.is_staff = self.instance.is_superuser
        if self.cleaned_data["subject"] and "subject" in self.changed_data:
            self.instance.set_unusable_password()
        return super().save(commit)

    def save_the_rest(self) -> None:
        user, subject = self.instance, self.cleaned_data["subject"]
        if "email" in self.changed_data:
            addresses.trust(user)
        if "subject" in self.changed_data:
            Identity.objects.filter(user=user).delete()
            if subject and settings.HITL_OIDC:
                Identity.objects.create(
                    user=user, issuer=settings.HITL_OIDC.issuer, subject=subject
                )


class NewPersonForm(PersonForm):
    password1 = forms.CharField(
        label=_("Password"),
        help_text=_("Leave this empty to mail them an invitation, at which they choose their own."),
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    password2 = forms.CharField(
        label=_("Password again"), required=False, strip=False, widget=password1.widget
    )

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if self.errors:
            return
        if given["password1"] != given["password2"]:
            self.add_error("password2", _("The two passwords differ."))
        elif given["password1"] and (given["subject"] or not settings.TAKES_PASSWORDS):
            self.add_error(None, _("An account for single sign-on has no password."))
        elif given["password1"]:
            validate_password(given["password1"])
        elif not given["subject"] and not settings.TAKES_PASSWORDS:
            self.add_error("subject", _("This desk takes no passwords, so this is needed."))
        elif not (given["subject"] or given["email"]):
            self.add_error("email", _("Give an address for the invitation, or else a password."))

    @property
    def invites(self) -> bool:
        return not (self.cleaned_data["password1"] or self.cleaned_data["subject"])

    def save(self, commit: bool = True) -> Any:
        self.instance.set_password(self.cleaned_data["password1"] or None)
        return super().save(commit)


class NewPasswordForm(AdminPasswordChangeForm):  # type: ignore[type-arg]
    """Django's own can also switch the password off, which would shut out the last admin too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields.pop("usable_password", None)


class GroupForm(ModelForm):
    members = forms.ModelMultipleChoiceField(
        User.objects.none(),
        label=_("Members"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        model = Group
        fields = ["name"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        members = User.objects.filter(groups=self.instance.pk or 0)
        field: Any = self.fields["members"]
        field.queryset = User.objects.filter(Q(is_active=True) | Q(pk__in=members)).order_by(
            "username"
        )
        field.label_from_instance = _with_standing
        # What the page showed is posted too, so that it undoes nobody's change since.
        field.show_hidden_initial = True
        self.initial["members"] = list(members)
        if settings.HITL_OIDC:
            field.help_text = _(
                "Those who use single sign-on get the provider's groups at each sign-in."
            )

    def save_the_rest(self) -> None:
        shown = set(self.data.getlist(self.add_initial_prefix("members")))  # type: ignore[attr-defined]
        chosen = {str(each.pk) for each in self.cleaned_data["members"]}
        members = self.instance.user_set
        members.add(*(chosen - shown))
        members.remove(*[each for each in members.all() if str(each.pk) in shown - chosen])


def _with_standing(user: User) -> str:
    return user.username if user.is_active else _("%(name)s (has left)") % {"name": user.username}
