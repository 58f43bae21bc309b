from django.urls import path, re_path

from support_agent.integrations.shopify import views

app_name = "shopify"
urlpatterns = [
    path("webhooks/shopify", views.receive_webhook, name="webhook"),
    re_path(r"^shopify/token/?$", views.issue_storefront_token),
]
