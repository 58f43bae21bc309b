"""The demo's staff users. Their passwords are unusable, so they can only sign in through the start page."""

from typing import NamedTuple

from django.contrib.auth.hashers import make_password

from support_agent.staff.models import Role, User
from support_agent.staff.services import create_user


class DemoUser(NamedTuple):
    name: str
    role: Role
    description: str
    landing_path: str


DEMO_USERS = {
    "sofia": DemoUser(
        "Sofia", Role.SUPERVISOR, "Approves, rejects, counter-offers and takes over chats.", "/dashboard/"
    ),
    "marcus": DemoUser("Marcus", Role.SUPERVISOR, "The second signature, for more than $1,000.", "/dashboard/"),
    "amara": DemoUser("Amara", Role.AUDITOR, "Reads and verifies everything, and can change nothing.", "/audit/"),
    "ivan": DemoUser("Ivan", Role.ADMIN, "Edits limits and articles, and backtests a draft.", "/dashboard/policy/"),
}


def get_or_create_demo_user(username: str) -> User:
    if (user := User.objects.filter(username=username).first()) is None:
        demo_user = DEMO_USERS[username]
        user = User(username=username, first_name=demo_user.name, role=demo_user.role, password=make_password(None))
        create_user(user, actor="system")
    return user
