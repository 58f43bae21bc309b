import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from support_agent.staff.models import Role, User
from support_agent.staff.services import create_user, create_user_with_token


class Command(BaseCommand):
    help = "Adds a member of staff, or an API user for the shop's own system."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--email", default="", help="For notices. Nobody decides on orders under their own email.")
        parser.add_argument(
            "--token", action="store_true", help="Ask nothing, and print an API token as the last line."
        )

    def handle(self, *args: Any, name: str, role: str, email: str, token: bool, **options: Any) -> None:
        user = User(username=name, role=role, email=email)
        try:
            user.full_clean(exclude=["password"], validate_unique=False)
            user.set_password(None if token else prompt_for_password(user))
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
        if token:
            secret = create_user_with_token(user, actor="command")
            self.stdout.write(f"Added {name} as {role}.\nThis token is shown only once:\n{secret}")
        else:
            create_user(user, actor="command")
            self.stdout.write(f"Added {name} as {role}.")


def prompt_for_password(user: User) -> str:
    if not sys.stdin.isatty():
        raise CommandError("There is no terminal to ask for a password on. For an API user, add --token.")
    password = getpass("Password: ")
    validate_password(password, user)
    if getpass("Password again: ") != password:
        raise CommandError("The passwords differ.")
    return password
