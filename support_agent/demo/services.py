"""Starts and resets the demo, and records its sign-ins."""

import secrets

from django.conf import settings
from django.db import connection

from approvals.journal.services import record_entry
from payments_sim import Simulator
from support_agent.demo.fakes import use_fake_shop, use_offline_model, use_simulator
from support_agent.demo.history.background import start_history_generation
from support_agent.demo.sample_shop import load_demo_shop
from support_agent.demo.users import DEMO_USERS, get_or_create_demo_user
from support_agent.shop.models import Product
from support_agent.staff.models import User

LOCK_FILE_NAME = "serve.lock"


def start_demo(server_url: str) -> None:
    provider = use_simulator(Simulator(settings.DATA_DIRECTORY / "payments.sqlite3").start().url)
    settings.STRIPE_WEBHOOK_SECRET = f"whsec_{secrets.token_hex(24)}"
    use_fake_shop()
    if settings.MODEL == settings.OFFLINE_MODEL:
        use_offline_model()
    if Product.objects.exists():
        load_demo_shop().refresh_order_dates()
    else:
        load_demo_shop().install(provider)
    for username in DEMO_USERS:
        get_or_create_demo_user(username)
    start_history_generation(provider, server_url)


def delete_demo_data() -> None:
    connection.close()
    for path in settings.DATA_DIRECTORY.iterdir():
        if path.is_file() and path.name not in (LOCK_FILE_NAME, "secret_key"):
            path.unlink()


def record_demo_sign_in(user: User) -> None:
    record_entry("sign_in", actor=user.actor, outcome="succeeded", data={"user": user.username, "factor": "demo"})
