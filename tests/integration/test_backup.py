"""Runs the commands of docs/backup.md, on whichever database this run uses."""

import re
import shutil
import subprocess
from urllib.parse import urlsplit

import psycopg
import pytest

from payments_sim import Control
from tests.support.harness import build_line, build_order, build_refund_call
from tests.support.processes import ROOT, ProductServer, wait_until


def read_documented_commands(heading):
    section = (ROOT / "docs/backup.md").read_text().split(f"## {heading}\n")[1]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[:2]


def recreate_database(url):
    name = urlsplit(url).path[1:]
    with psycopg.connect(url, dbname="postgres", autocommit=True) as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f"CREATE DATABASE {name}")


def test_a_refund_that_was_paid_after_the_backup_is_not_paid_again_after_the_restore(
    tmp_path, service_env, fake_services
):
    backup_command, restore_command = read_documented_commands("PostgreSQL" if service_env else "SQLite")
    if not shutil.which(program := backup_command.split()[0]):
        pytest.skip(f"needs {program}")
    (model, simulator, _), order = fake_services, build_order(build_line("desk", 45000))
    provider = Control(simulator.url)
    charge = provider.charge(45000, "USD")["id"]
    order["payments"] = [{"provider": "stripe", "reference": charge, "amount_cents": 45000}]
    env = {"ANTHROPIC_API_KEY": "sk-ant-tests", "ANTHROPIC_BASE_URL": model.url, **service_env}
    product = ProductServer(tmp_path, STRIPE_API_KEY="sk_test_tests", STRIPE_API_BASE=simulator.url, **env)
    model.reset()
    model.script.append(build_refund_call(order, 20000))

    def call_api(token, path, body=None):
        return product.call_api(token, path, body).json()

    def run_shell(command):
        subprocess.run(command, shell=True, check=True, cwd=tmp_path, env=product.env)

    with product:
        shop, supervisor = product.create_token("shop"), product.create_token("supervisor")
        call_api(shop, "/orders", order)
        customer = call_api(shop, "/customer-tokens", {"email": order["customer"]["email"]})["token"]
        conversation_path = f"/conversations/{call_api(customer, '/conversations', {})['id']}"
        call_api(customer, f"{conversation_path}/messages", {"text": "The desk is scratched", "client_id": "1"})
        wait_until(lambda: not call_api(customer, conversation_path)["busy"])
        [action] = call_api(customer, conversation_path)["actions"]
        action_path, signature = f"/actions/{action['id']}", {"digest": action["digest"]}
        call_api(customer, f"{action_path}/confirm", signature)
        backed_up_messages = call_api(customer, conversation_path)["messages"]
        run_shell(backup_command)
        call_api(supervisor, f"{action_path}/approve", signature)
        wait_until(lambda: call_api(customer, action_path)["state"] == "succeeded")
        # Beat would seal only after a minute.
        product.run_command("shell", "-c", "from approvals.journal.seals import seal_chains; seal_chains()")

    if service_env:
        recreate_database(service_env["DATABASE_URL"])
    run_shell(restore_command)
    [steps, *_] = read_documented_commands("After a restore")
    restarted, verified, reconciled = (product.run_command(*line.split()[1:]) for line in steps.splitlines())

    assert (restarted.returncode, verified.returncode, reconciled.returncode) == (0, 0, 1), reconciled.stdout
    assert "Sealing goes on" in restarted.stdout
    assert order["number"] in reconciled.stdout
    with product:
        assert call_api(customer, conversation_path)["messages"][: len(backed_up_messages)] == backed_up_messages
        product.call_api(supervisor, f"{action_path}/approve", signature)
        wait_until(lambda: call_api(customer, action_path)["state"] in ("succeeded", "stale"))
        assert call_api(shop, f"/orders/{order['number']}")["payments"][0]["refunded_cents"] == 20000
    assert [refund["amount"] for refund in provider.refunds(charge)] == [20000]
