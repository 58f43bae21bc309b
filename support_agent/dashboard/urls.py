from django.urls import path

from support_agent.dashboard import views

app_name = "dashboard"
urlpatterns = [
    path("", views.show_inbox, name="inbox"),
    path("requests/<uuid:id>/", views.show_action, name="request"),
    path("chats/<uuid:id>/", views.show_conversation, name="chat"),
    path("chats/<uuid:id>/raise/", views.raise_action, name="raise"),
    path("follow-ups/<int:id>/", views.show_follow_up, name="follow_up"),
    path("photos/<uuid:id>/", views.show_photo, name="photo"),
]
