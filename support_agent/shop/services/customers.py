from support_agent.shop.models import Customer
from support_agent.shop.selectors.customers import find_customer_by_email


def get_or_create_customer(email: str) -> Customer:
    return find_customer_by_email(email) or Customer.objects.get_or_create(email=email)[0]
