from django.contrib.admin.apps import AdminConfig


class DeskAdminConfig(AdminConfig):
    default_site = "hitl_site.admin_site.DeskAdminSite"
