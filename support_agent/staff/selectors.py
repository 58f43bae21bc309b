from django.db.models import QuerySet

from approvals.db import sql
from support_agent.staff.models import User


def find_user_by_token_digest(digest: str) -> User | None:
    """Returns None if the token is unknown or revoked, or its user is inactive. Every staff API call runs this."""
    token_owner = "SELECT user_id FROM staff_apitoken WHERE digest = %s AND revoked_at IS NULL"
    return sql.select_first_row(User, f"is_active AND id IN ({token_owner})", digest)


def find_user_by_username(username: str) -> User | None:
    """Matches case-insensitively, as sign-in does."""
    return User.objects.filter(username__iexact=username).first()


def list_active_users_with_role() -> QuerySet[User]:
    return User.objects.filter(is_active=True).exclude(role="").order_by("username")
