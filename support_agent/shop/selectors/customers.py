from approvals.db import sql
from support_agent.shop.models import Customer


def find_customer_by_email(email: str) -> Customer | None:
    return sql.select_first_row(Customer, "email = %s", email)


def find_unerased_customer(customer_id: int) -> Customer | None:
    return sql.select_first_row(Customer, "id = %s AND erased_at IS NULL", customer_id)


def lock_customer(customer_id: int) -> Customer:
    """Returns the current row, locked until the transaction ends."""
    return sql.get_row(Customer, customer_id, lock=True)
