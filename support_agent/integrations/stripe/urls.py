from django.urls import path

from support_agent.integrations.stripe import views

app_name = "stripe"
urlpatterns = [path("webhooks/stripe", views.receive_webhook, name="webhook")]
