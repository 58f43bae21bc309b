"""Endpoints for the shop's own system: orders, products and customer tokens."""

from django.http import Http404
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework.request import Request
from rest_framework.response import Response

from support_agent.api.permissions import IsReaderOrShop, IsShop
from support_agent.api.serializers import OrderBatch, OrdersSaved, ProductBatch, ProductsSaved, Token, TokenRequest
from support_agent.api.views.base import BaseAPIView, document_operation
from support_agent.shop.ledger import Ledger
from support_agent.shop.schemas import OrderData, ProductData
from support_agent.shop.selectors.orders import find_order
from support_agent.shop.serializers import serialize_order
from support_agent.shop.services.customers import get_or_create_customer
from support_agent.shop.services.orders import upsert_orders, upsert_products
from support_agent.shop.tokens import issue_customer_token


def build_union_serializer(name: str, *schemas: type) -> PolymorphicProxySerializer:
    return PolymorphicProxySerializer(name, list(schemas), None, many=False)


class BaseShopView(BaseAPIView):
    permission_classes = [IsShop]

    @property
    def is_batch(self) -> bool:
        return self.request.body.lstrip().startswith(b"[")


class OrderListView(BaseShopView):
    @document_operation(build_union_serializer("OrderOrBatch", OrderData, OrderBatch), OrdersSaved)
    def post(self, request: Request) -> Response:
        """Creates or updates an order by its number. A list is saved atomically."""
        batch = self.parse_body(OrderBatch).root if self.is_batch else [self.parse_body(OrderData)]
        return Response(dict(upsert_orders(batch)))


class OrderDetailView(BaseAPIView):
    permission_classes = [IsReaderOrShop]

    @document_operation(None, OrderData)
    def get(self, request: Request, number: str) -> Response:
        """Returns the order in its current state. `hold` is true while a change to it is pending."""
        if (order := find_order(number)) is None:
            raise Http404("There is no such order.")
        return Response(serialize_order(Ledger.from_order(order)))


class ProductListView(BaseShopView):
    @document_operation(build_union_serializer("ProductOrBatch", ProductData, ProductBatch), ProductsSaved)
    def post(self, request: Request) -> Response:
        """Creates or updates a product, or a list of them. An omitted variant becomes unavailable."""
        batch = self.parse_body(ProductBatch).root if self.is_batch else [self.parse_body(ProductData)]
        upsert_products(batch)
        return Response({"saved": len(batch)})


class CustomerTokenView(BaseShopView):
    @document_operation(TokenRequest, Token, status=201)
    def post(self, request: Request) -> Response:
        """Issues a token for a customer whom the shop has authenticated. The token expires after 12 hours."""
        customer = get_or_create_customer(self.parse_body(TokenRequest).email)
        return Response({"token": issue_customer_token(customer)}, 201)
