import pytest
from django.utils import timezone

from approvals.jobs.leases import list_due_ids
from support_agent.importing.models import Piece, Upload
from support_agent.importing.services import imports, uploads
from support_agent.importing.services.imports import BATCH_SIZE
from support_agent.importing.services.uploads import MAX_IMPORT_ATTEMPTS, delete_old_uploads, process_upload
from support_agent.shop.models import Order
from support_agent.shop.services.orders import upsert_orders

PAGE_URL = "/dashboard/import/"


@pytest.fixture
def upload_orders(harness, client, write_export, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 1000)
    client.force_login(harness.admin.user)

    def post_file(*rows, **form_data):
        with write_export(*rows).open("rb") as file:
            return client.post(PAGE_URL, {"file": file, **form_data}, follow=True)

    return post_file


def process_due_uploads():
    for upload_id in list_due_ids(Upload):
        process_upload(upload_id)


def crash_at_order(monkeypatch, order_number):
    def upsert_or_crash(batch, **options):
        if batch[0].number == order_number:
            raise SystemExit
        return upsert_orders(batch, **options)

    monkeypatch.setattr(imports, "upsert_orders", upsert_or_crash)


@pytest.mark.parametrize(
    ("row", "form_data", "expected_text", "expected_order_count"),
    [
        ({}, {}, "Imported the file (Plain). Its orders: 30 new", 30),
        ({}, {"dry_run": "1"}, "Nothing was saved", 0),
        ({"placed_at": "01/02/2026"}, {}, "the option “date order”", 0),
        ({"placed_at": "01/02/2026"}, {"date_order": "dmy"}, "30 new", 30),
        ({"quantity": "<script>"}, {}, "&lt;script&gt;", 0),
    ],
)
def test_a_worker_imports_the_file_and_deletes_its_chunks(
    upload_orders, client, row, form_data, expected_text, expected_order_count
):
    assert "Waiting for a worker" in upload_orders(*[row] * 30, **form_data).text

    process_due_uploads()

    page = client.get(PAGE_URL).text
    assert expected_text in page
    assert "hx-trigger" not in page
    assert (Order.objects.count(), Piece.objects.count()) == (expected_order_count, 0)


def test_the_form_rejects_an_invalid_option_and_a_concurrent_import(upload_orders):
    assert "is not a time zone" in upload_orders({}, time_zone="Mars").text
    upload_orders({})
    assert "Another import is running" in upload_orders({}).text
    assert Upload.objects.count() == 1


def test_another_worker_completes_the_import_after_a_crash(harness, upload_orders, monkeypatch):
    upload_orders(*[{}] * (BATCH_SIZE + 1))
    with monkeypatch.context() as patch:
        crash_at_order(patch, f"A-{BATCH_SIZE + 1}")
        with pytest.raises(SystemExit):
            process_due_uploads()
    process_due_uploads()
    assert Order.objects.count() == BATCH_SIZE

    with harness.travel_forward(minutes=1):
        process_due_uploads()

    assert (Order.objects.count(), Piece.objects.count()) == (BATCH_SIZE + 1, 0)


def test_an_upload_fails_and_its_chunks_are_deleted_after_max_attempts(harness, upload_orders, client, monkeypatch):
    upload_orders({})
    crash_at_order(monkeypatch, "A-1")
    for attempt in range(MAX_IMPORT_ATTEMPTS):
        with harness.travel_forward(minutes=attempt), pytest.raises(SystemExit):
            process_due_uploads()
    with harness.travel_forward(minutes=10):
        process_due_uploads()

    assert "cut short 3 times" in client.get(PAGE_URL).text
    assert not Piece.objects.exists()


def test_an_incomplete_upload_is_never_imported_and_is_deleted_after_a_day(harness, upload_orders):
    upload_orders({})
    Upload.objects.update(due_at=None, created_at=timezone.now())  # the web server crashed before the last chunk

    with harness.travel_forward(minutes=11):
        delete_old_uploads()
        process_due_uploads()
    assert (Upload.objects.get().failed, Piece.objects.count(), Order.objects.count()) == (True, 0, 0)

    with harness.travel_forward(hours=25):
        delete_old_uploads()
    assert not Upload.objects.exists()
