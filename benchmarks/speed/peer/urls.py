from celery import current_app
from django.urls import include, path
from rest_framework.response import Response

from benchmarks.speed.peer.models import Chat
from support_agent.api.permissions import IsApprover, IsCustomer
from support_agent.api.views.base import BaseAPIView
from support_agent.celery import ACTIONS_QUEUE, TURNS_QUEUE
from support_agent.server import events


def enqueue_graph_run(chat, text):
    arguments = [str(chat.pk), chat.customer, chat.variant, text]
    queue = TURNS_QUEUE if text else ACTIONS_QUEUE  # the peer uses both workers, as the product does
    current_app.send_task("benchmarks.speed.peer.tasks.run_graph", arguments, queue=queue, ignore_result=True)


class ChatView(BaseAPIView):
    permission_classes = [IsCustomer]

    def post(self, request):
        return Response({"id": Chat.objects.create(customer=self.caller.pk, variant=request.GET["variant"]).pk})

    def get(self, request, id):
        chat = Chat.objects.get(pk=id, customer=self.caller.pk)
        actions = [{"id": chat.pk, "state": chat.state, "digest": "none"}] if chat.state else []
        data = {"busy": chat.busy, "messages": [{"text": chat.reply}], "actions": actions}
        return Response(data | {"live_url": events.build_stream_url(chat.customer)})


class MessageView(BaseAPIView):
    permission_classes = [IsCustomer]

    def post(self, request, id):
        chat = Chat.objects.get(pk=id, customer=self.caller.pk)
        Chat.objects.filter(pk=id).update(busy=True)
        enqueue_graph_run(chat, request.data["text"])
        return Response({}, 202)


class ConfirmView(BaseAPIView):
    permission_classes = [IsCustomer]

    def post(self, request, id):
        waiting = Chat.objects.filter(pk=id, customer=self.caller.pk, state="awaiting_customer")
        return Response({}, 200 if waiting.update(state="awaiting_approval") else 409)


class ApproveView(BaseAPIView):
    permission_classes = [IsApprover]

    def post(self, request, id):
        if not Chat.objects.filter(pk=id, state="awaiting_approval").update(state="approved", busy=True):
            return Response({}, 409)
        enqueue_graph_run(Chat.objects.get(pk=id), "")
        return Response({})


urlpatterns = [
    path("api/v1/conversations", ChatView.as_view()),
    path("api/v1/conversations/<uuid:id>", ChatView.as_view()),
    path("api/v1/conversations/<uuid:id>/messages", MessageView.as_view()),
    path("api/v1/actions/<uuid:id>/confirm", ConfirmView.as_view()),
    path("api/v1/actions/<uuid:id>/approve", ApproveView.as_view()),
    path("", include("support_agent.urls")),
]
