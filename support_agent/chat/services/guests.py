"""Creates guest customers for anonymous clients, rate-limited per client IP and globally."""

from django.utils.crypto import salted_hmac

from approvals.journal.services import journal_transaction
from support_agent.core.rate_limits import HOUR, enforce_rate_limit
from support_agent.shop.models import Customer

MAX_GUESTS_PER_CLIENT_PER_HOUR = 10
MAX_GUESTS_PER_HOUR = 200


def create_guest(client_ip: str) -> Customer:
    advice = "Please verify your email, or try again in an hour."
    with journal_transaction():
        error_message = f"Too many guest chats have been started from your network. {advice}"
        enforce_rate_limit(f"guests:{compute_hmac(client_ip)}", MAX_GUESTS_PER_CLIENT_PER_HOUR, HOUR, error_message)
        enforce_rate_limit("guests", MAX_GUESTS_PER_HOUR, HOUR, f"The chat is too busy for guests right now. {advice}")
        return Customer.objects.create()


def compute_hmac(text: str) -> str:
    """Keyed, because IP addresses, emails and six-digit codes can be brute-forced from an unkeyed hash."""
    return salted_hmac("support_agent.chat", text, algorithm="sha256").hexdigest()
