from django.urls import path
from shop import views

urlpatterns = [
    path("refunds/new", views.ask_for_refund),
    path("refunds/<int:pk>", views.show_refund, name="refund"),
]
