import json

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from approvals.exceptions import ServiceUnavailable
from support_agent.integrations.shopify.services.customers import find_customer_by_shopify_id
from support_agent.integrations.shopify.services.webhooks import dispatch_webhook
from support_agent.integrations.shopify.signatures import verify_proxy_request, verify_webhook_request
from support_agent.shop.tokens import issue_customer_token

SIGNATURE_ERROR = {"detail": "This is not signed by the app in SHOPIFY_CLIENT_SECRET for the shop in SHOPIFY_SHOP."}


@csrf_exempt
@require_POST
def receive_webhook(request: HttpRequest) -> JsonResponse:
    if not verify_webhook_request(request):
        return JsonResponse(SIGNATURE_ERROR, status=401)
    try:
        dispatch_webhook(request.headers.get("X-Shopify-Topic", ""), json.loads(request.body))
    except ValueError, KeyError, TypeError:
        return JsonResponse({"detail": "The body is not what this topic sends."}, status=400)
    return JsonResponse({})


@never_cache
@require_GET
def issue_storefront_token(request: HttpRequest) -> JsonResponse:
    """The widget's `data-token-url`, reached through the app proxy on the shop's own origin."""
    if not verify_proxy_request(request.GET):
        return JsonResponse(SIGNATURE_ERROR, status=401)
    shopify_id = request.GET["logged_in_customer_id"]
    try:
        customer = find_customer_by_shopify_id(int(shopify_id)) if shopify_id.isdecimal() else None
    except ServiceUnavailable:
        return JsonResponse({"detail": "Shopify could not say who this is."}, status=503)
    return JsonResponse({"token": issue_customer_token(customer) if customer else None})
