from django.urls import path

from support_agent.chat.views import api, pages

app_name = "chat"
urlpatterns = [
    path("", pages.show_chat, name="page"),
    path("widget/", pages.show_widget, name="widget"),
    path("guests", api.GuestListView.as_view()),
    path("codes", api.EmailCodeListView.as_view()),
    path("codes/<uuid:id>", api.EmailCodeDetailView.as_view()),
    path("me", api.CurrentCustomerView.as_view()),
    path("conversations/<uuid:id>/thread", api.ThreadView.as_view()),
    path("conversations/<uuid:id>/read", api.MarkReadView.as_view()),
    path("conversations/<uuid:id>/photos", api.PhotoListView.as_view()),
    path("conversations/<uuid:id>/photos/<uuid:photo>", api.PhotoDetailView.as_view()),
]
