from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.journal.models import Entry
from support_agent.importing.parsers import ExportError, ReadOptions
from support_agent.importing.services.imports import BATCH_SIZE, import_file
from support_agent.shop.models import Customer, Order, Payment
from tests.support.harness import build_line, build_refund_call

SAMPLE_PATHS = sorted((Path(__file__).parent / "parsers" / "samples").glob("*.csv"))
MULTI_BATCH_ROWS = [{}] * (BATCH_SIZE + 1)


@pytest.mark.parametrize("sample_path", SAMPLE_PATHS, ids=lambda path: path.stem)
def test_importing_a_file_is_idempotent(db, sample_path, capsys):
    call_command("import_orders", sample_path, currency="USD")
    before = [list(model.objects.order_by("pk").values()) for model in (Order, Payment, Customer)]
    call_command("import_orders", sample_path, currency="USD")

    assert before[0]
    assert f"0 new, 0 updated and {len(before[0])} unchanged" in capsys.readouterr().out
    assert [list(model.objects.order_by("pk").values()) for model in (Order, Payment, Customer)] == before


def test_a_dry_run_reports_exact_counts_and_saves_nothing(import_orders):
    import_orders({}, {})
    rows = [{}, {"note": "Ring twice"}, {"email": "", "payment_reference": "ch_1", "delivered_at": "2026-07-05"}]

    dry_run_output = import_orders(*rows, dry_run=True)
    assert (Order.objects.count(), Order.objects.get(pk="A-2").note, Entry.objects.count()) == (2, "", 1)

    for output in (dry_run_output, import_orders(*rows)):
        assert "1 new, 1 updated and 1 unchanged" in output
        assert "2 with no Stripe reference" in output
        assert "2 with no delivery date" in output
        assert "1 with no email" in output


def test_a_dry_run_does_not_change_pending_actions(harness, import_orders):
    import_orders({"delivered_at": "2099-01-01"})
    order = harness.get_order({"number": "A-1"})
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 7900, "other"))

    assert "1 updated" in import_orders({"email": "other@example.org"}, dry_run=True)
    assert harness.get_state(action) == "awaiting_approval"


@pytest.mark.parametrize(
    ("last_row", "expected_message"),
    [
        ({"quantity": "two"}, "column 'quantity'"),
        ({"customer_name": "x" * 300}, "customer.name: String should have at most 255"),
        ({"payment_reference": "ch_1"}, "ch_1 is also on the order in row 2"),
        ({"payment_reference": "ch_old"}, "already belongs to order OLD"),
        ({"order_number": "OLD", "currency": "EUR"}, "currency cannot change"),
    ],
)
def test_an_error_in_the_last_row_is_reported_and_nothing_is_imported(import_orders, last_row, expected_message):
    import_orders({"order_number": "OLD", "payment_reference": "ch_old"})

    with pytest.raises(CommandError, match=f"Row {len(MULTI_BATCH_ROWS) + 3}.*{expected_message}"):
        import_orders({"payment_reference": "ch_1"}, *MULTI_BATCH_ROWS, last_row)

    assert Order.objects.count() == 1


def test_a_conflicting_write_during_the_import_reports_the_saved_count(harness, write_export):
    def create_conflicting_order(stage, completed_count, total_count):
        if (stage, completed_count) == ("Saving", BATCH_SIZE):
            harness.create_order(build_line("lamp", 7900), number=f"A-{BATCH_SIZE + 1}", currency="EUR")

    path = write_export(*MULTI_BATCH_ROWS)
    with pytest.raises(ExportError, match=f"currency cannot change.*after {BATCH_SIZE} of its orders"):
        import_file(path, ReadOptions(), dry_run=False, actor="command", on_progress=create_conflicting_order)


def test_the_query_count_scales_with_batches_and_not_orders(import_orders):
    for _ in ("new", "unchanged"):
        with CaptureQueriesContext(connection) as queries:
            import_orders(*({"email": f"c{number}@example.org"} for number in range(BATCH_SIZE)))
        assert len(queries) < 35
