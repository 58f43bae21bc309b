import sys
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from approvals.exceptions import Conflict
from support_agent.agent.selectors.erasure import count_orders_and_conversations, find_customer_by_email_or_id
from support_agent.agent.services.erasure import erase_customer
from support_agent.shop.models import Customer


class Command(BaseCommand):
    help = "Removes a person's words, photos and contact details for good. Amounts, decisions and times stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("who", help="An email, or the number by which the audit log knows a customer or a guest.")
        parser.add_argument("--yes", action="store_true", help="Ask nothing.")

    def handle(self, *args: Any, who: str, yes: bool, **options: Any) -> None:
        email_or_id = who.strip()
        if (customer := find_customer_by_email_or_id(email_or_id)) is None:
            raise CommandError(
                f"No customer has the email or number {email_or_id!r}. They may have been erased already."
            )
        if not yes:
            confirm_erasure(customer)
        try:
            summary = erase_customer(customer, actor="command")
        except Conflict as error:
            raise CommandError(str(error)) from error
        self.stdout.write(
            f"Erased customer {customer.pk}. Conversations: {summary.conversations}, log entries: {summary.entries}, "
            f"photos: {summary.photos}, orders: {summary.orders}, requests withdrawn: {summary.withdrawn}."
        )


def confirm_erasure(customer: Customer) -> None:
    if not sys.stdin.isatty():
        raise CommandError("There is no terminal to ask on. To erase without being asked, add --yes.")
    order_count, conversation_count = count_orders_and_conversations(customer)
    counts = f"orders: {order_count}, conversations: {conversation_count}"
    if input(f"Erase {customer} ({counts})? This cannot be undone. Type yes: ").strip().lower() != "yes":
        raise CommandError("Nothing was erased.")
