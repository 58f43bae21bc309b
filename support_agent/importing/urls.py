from django.urls import path

from support_agent.importing import views

app_name = "importing"
urlpatterns = [path("", views.show_upload_page, name="page")]
