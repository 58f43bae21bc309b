from django.urls import path

from support_agent.overview import views

app_name = "overview"
urlpatterns = [path("", views.show_overview, name="overview")]
