"""Lets a template ask what a person may do."""

from django import template

from approvals.people import Visitor, roles_of

register = template.Library()


@register.filter
def reads_everything(user: Visitor) -> bool:
    return roles_of(user).reads_everything


@register.filter
def is_admin(user: Visitor) -> bool:
    return roles_of(user).is_admin
