from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from support_agent.api import exceptions
from support_agent.api.views import actions, conversations, shop

urlpatterns = [
    path("orders", shop.OrderListView.as_view()),
    path("orders/<path:number>", shop.OrderDetailView.as_view()),
    path("products", shop.ProductListView.as_view()),
    path("customer-tokens", shop.CustomerTokenView.as_view()),
    path("conversations", conversations.ConversationListView.as_view()),
    path("conversations/<uuid:id>", conversations.ConversationDetailView.as_view()),
    path("conversations/<uuid:id>/messages", conversations.MessageListView.as_view()),
    path("conversations/<uuid:id>/person", conversations.EscalationView.as_view()),
    path("actions/<uuid:id>", actions.ActionDetailView.as_view()),
    path("actions/<uuid:id>/confirm", actions.ConfirmActionView.as_view()),
    path("actions/<uuid:id>/withdraw", actions.WithdrawActionView.as_view()),
    path("actions/<uuid:id>/ask-again", actions.RenewActionView.as_view()),
    path("actions/<uuid:id>/approve", actions.ApproveActionView.as_view()),
    path("actions/<uuid:id>/reject", actions.RejectActionView.as_view()),
    path("actions/<uuid:id>/reopen", actions.ReopenActionView.as_view()),
    path("returns/<uuid:id>/receive", actions.ReceiveReturnView.as_view()),
    path("schema", SpectacularAPIView.as_view(), name="schema"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    re_path("", exceptions.handle_unknown_path),
]
