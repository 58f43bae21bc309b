from io import StringIO

import pytest
import stripe
from django.core.management import CommandError, call_command

from approvals.journal.models import GENERAL_CHAIN, Entry
from payments_sim import Control, Simulator
from support_agent.integrations.stripe.gateway import STEP_METADATA_KEY
from support_agent.shop.models import Refund
from support_agent.shop.tasks import reconcile_daily
from tests.support.processes import find_free_port


@pytest.fixture(autouse=True)
def isolated_provider_account(harness, settings):
    """Reconciliation lists the whole account, so the account must not contain other tests' refunds."""
    with Simulator() as simulator:
        harness.provider = Control(simulator.url)
        settings.STRIPE_API_BASE = simulator.url
        yield


@pytest.fixture
def paid_refund(create_refund_case):
    refund = create_refund_case().request_refund(30_00)
    refund.run_due_jobs()
    return refund


def run_reconcile_command(*arguments):
    output = StringIO()
    try:
        call_command("reconcile", *arguments, stdout=output)
    except CommandError as error:
        return error.returncode, output.getvalue()
    return 0, output.getvalue()


def list_run_entries():
    return list(Entry.objects.filter(chain=GENERAL_CHAIN, kind="reconciliation").order_by("seq"))


def create_tagged_refund(settings, charge, tag):
    client = stripe.StripeClient(settings.STRIPE_API_KEY, base_addresses={"api": settings.STRIPE_API_BASE})
    return client.v1.refunds.create({"charge": charge, "amount": 30_00, "metadata": {STEP_METADATA_KEY: tag}})


def test_matching_records_are_clean_despite_refunds_of_unrelated_charges(harness, paid_refund):
    harness.provider.outside_refund(harness.provider.charge(5_00)["id"], 5_00)

    assert run_reconcile_command() == (0, "Refunds checked: 1. Differences: 0.\n")
    assert [(run.outcome, run.details) for run in list_run_entries()] == [("clean", {"checked": 1, "differences": []})]
    assert harness.get_open_follow_up_kinds() == []


def test_a_late_failure_without_a_webhook_is_reported_and_stored(harness, paid_refund):
    [provider_refund] = paid_refund.provider_refunds
    harness.provider.settle(provider_refund["id"], "failed")

    assert run_reconcile_command()[0] == 1
    [difference] = list_run_entries()[0].details["differences"]
    assert "has failed" in difference.pop("problem")
    assert difference == {
        "order": paid_refund.order["number"],
        "payment": paid_refund.charge,
        "refund": provider_refund["id"],
    }
    assert (harness.get_state(paid_refund.action), len(paid_refund.find_system_messages("Correction"))) == ("failed", 1)
    assert (list_run_entries()[0].outcome, harness.get_open_follow_up_kinds()) == (
        "differences",
        ["failed", "reconcile"],
    )
    assert run_reconcile_command()[0] == 0


def test_external_refunds_are_found_on_every_page(harness, create_refund_case):
    refund = create_refund_case()
    for _ in range(210):
        harness.provider.outside_refund(refund.charge, 1)

    exit_code, output = run_reconcile_command()

    assert (exit_code, output.count("refunded elsewhere"), list_run_entries()[0].details["checked"]) == (1, 210, 210)
    assert harness.get_order(refund.order)["payments"][0]["refunded_cents"] == 210


def test_a_duplicate_refund_is_reported_on_every_run_with_one_follow_up(harness, paid_refund, settings):
    duplicate = create_tagged_refund(
        settings, paid_refund.charge, paid_refund.provider_refunds[0]["metadata"][STEP_METADATA_KEY]
    )
    paid_refund.post_webhook()
    harness.run_due_jobs()

    for _ in range(2):
        exit_code, output = run_reconcile_command()
        assert (exit_code, f"{duplicate.id}: $30.00 was paid under our tag" in output) == (1, True)
    assert harness.get_open_follow_up_kinds() == ["reconcile"]


def test_a_tagged_refund_of_an_unknown_payment_is_reported(harness, settings):
    create_tagged_refund(settings, harness.provider.charge(30_00)["id"], "lost:0")

    assert "no record of it or of its payment" in run_reconcile_command()[1]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"amount_cents": 20_00}, "says $30.00, and we recorded $20.00"),
        ({"failed_at": "2020-01-01T00:00Z"}, "says succeeded, and we recorded failed"),
        ({"reference": "re_invented"}, "re_invented: We recorded it, but the provider has none"),
    ],
)
def test_an_incorrect_refund_row_is_reported(paid_refund, change, problem):
    Refund.objects.update(**change)

    exit_code, output = run_reconcile_command()

    assert (exit_code, problem in output) == (1, True)


def test_in_flight_refunds_are_not_differences(harness, create_refund_case):
    unknown = create_refund_case().inject_fault("lost_answer").request_refund(30_00)
    pending = create_refund_case().inject_fault("pending").request_refund(30_00)
    harness.run_due_jobs()
    harness.provider.advance(3600)

    assert run_reconcile_command()[0] == 0
    assert [harness.get_state(refund.action) for refund in (unknown, pending)] == ["succeeded"] * 2


def test_a_comparison_that_cannot_run_exits_with_2_and_journals_no_run(paid_refund, settings):
    assert run_reconcile_command("--days", "0")[0] == 2
    settings.STRIPE_API_BASE = f"http://127.0.0.1:{find_free_port()}"
    assert run_reconcile_command()[0] == 2
    settings.STRIPE_API_KEY = ""
    assert (run_reconcile_command()[0], list_run_entries()) == (2, [])


def test_the_scheduled_task_reconciles_once_every_24_hours(harness):
    run_counts = []
    for hours in (0, 0, 23, 31, 32):
        with harness.travel_forward(hours=hours):
            reconcile_daily()
        run_counts.append(len(list_run_entries()))

    assert run_counts == [1, 1, 1, 2, 2]


def test_a_failed_daily_run_is_retried_after_an_hour(harness, intercept_gateway):
    with intercept_gateway("iter_refunds_since", before=lambda: 1 / 0), pytest.raises(ZeroDivisionError):
        reconcile_daily()
    with harness.travel_forward(minutes=61):
        reconcile_daily()

    assert len(list_run_entries()) == 1
