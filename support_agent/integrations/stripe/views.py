import stripe
from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from support_agent.integrations.stripe.gateway import parse_webhook_references
from support_agent.shop.services.payments import request_payment_sync


@csrf_exempt
@require_POST
def receive_webhook(request: HttpRequest) -> JsonResponse:
    if not settings.STRIPE_WEBHOOK_SECRET:
        return JsonResponse({"detail": "STRIPE_WEBHOOK_SECRET is not set, so no event can be verified."}, status=400)
    try:
        references = parse_webhook_references(request.body, request.headers.get("Stripe-Signature", ""))
    except stripe.SignatureVerificationError, ValueError:
        return JsonResponse({"detail": "The signature does not match, is too old, or signs no event."}, status=400)
    request_payment_sync("stripe", references)
    return JsonResponse({})
