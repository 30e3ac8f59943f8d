"""Django looks here for the site's own admin pages."""

from django.contrib import admin
from django.contrib.auth.models import Group, User  # noqa: TID251

from hitl_site.accounts.admin import GroupAdmin, UserAdmin

admin.site.unregister([User, Group])
admin.site.register(User, UserAdmin)
admin.site.register(Group, GroupAdmin)
