from django.contrib import admin
from django.contrib.auth.views import LoginView
from django.urls import include, path

import approvals.admin

office = admin.AdminSite(name="office")
approvals.admin.register(office)

urlpatterns = [
    path("", include("shop.urls")),
    path("enter", LoginView.as_view(), name="enter"),
    path("office/", office.urls),
    path("tools/reviews/", include("approvals.urls")),
]
