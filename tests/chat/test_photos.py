import random
from contextlib import suppress
from functools import partial
from io import BytesIO

import pytest
from PIL import ExifTags, Image

from support_agent.agent.models import Photo
from support_agent.agent.services.photos import (
    MAX_PHOTO_BYTES,
    PHOTO_CAPTION,
    PHOTO_FORMATS,
    InvalidPhoto,
    reencode_as_jpeg,
)
from tests.chat.helpers import fetch_thread, send_get, send_post
from tests.support.harness import ChatClient, assert_ok, run_concurrently


def build_image(image_format="JPEG", size=(40, 20), mode="RGB", **options):
    output = BytesIO()
    Image.new(mode, size).save(output, image_format, **options)
    return output.getvalue()


def build_image_with_metadata(image_format="JPEG", size=(40, 20)):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "SECRET"
    return build_image(image_format, size, exif=exif, comment="SECRET", xmp=b"SECRET", icc_profile=b"SECRET")


def upload_photo(chat, body, client_id="one"):
    return send_post(f"conversations/{chat.id}/photos?client_id={client_id}", body, chat)


@pytest.fixture
def chat(harness):
    return harness.start_chat(harness.create_order())


@pytest.mark.parametrize("image_format", PHOTO_FORMATS)
def test_a_photo_is_rotated_resized_and_stored_as_a_jpeg_without_metadata(chat, image_format):
    assert_ok(upload_photo(chat, build_image_with_metadata(image_format, (2000, 1000)) + b"SECRET"))

    response = send_get(f"conversations/{chat.id}/photos/{Photo.objects.get().pk}", chat)

    image = Image.open(BytesIO(response.content))
    assert (response["Content-Type"], image.format, image.size) == ("image/jpeg", "JPEG", (800, 1600))
    assert b"SECRET" not in response.content
    assert not image.getexif()


def test_transparent_pixels_become_white():
    jpeg = reencode_as_jpeg(build_image("PNG", mode="RGBA"))

    assert Image.open(BytesIO(jpeg)).getpixel((0, 0)) == (255, 255, 255)


def test_a_retried_upload_adds_one_photo_to_the_thread_and_the_model_history(harness, chat):
    responses = run_concurrently(*[partial(upload_photo, chat, build_image())] * 3)
    assert {response.status_code for response in responses} == {202}
    harness.run_due_jobs()

    update = fetch_thread(chat, unsent="one")
    assert (update["html"].count(f'data-photo="{Photo.objects.get().pk}"'), update["arrived"]) == (1, ["one"])
    assert PHOTO_CAPTION in str(harness.model.requests[-1]["messages"])


def test_only_the_owner_can_read_or_add_photos(harness, chat):
    assert_ok(upload_photo(chat, build_image()))
    other_chat = harness.start_chat(harness.create_order())
    photo_id = Photo.objects.get().pk

    assert send_get(f"conversations/{chat.id}/photos/{photo_id}").status_code == 401
    assert send_get(f"conversations/{chat.id}/photos/{photo_id}", other_chat).status_code == 404
    assert send_get(f"conversations/{other_chat.id}/photos/{photo_id}", other_chat).status_code == 404
    assert send_post(f"conversations/{chat.id}/photos?client_id=two", build_image(), other_chat).status_code == 404


@pytest.mark.parametrize(
    ("build_body", "expected_error"),
    [
        (lambda: b"", "not a JPEG"),
        (lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not a JPEG"),
        (lambda: build_image("TIFF"), "not a JPEG"),
        (lambda: build_image(size=(400, 400))[:900], "damaged"),
        (lambda: build_image() + bytes(MAX_PHOTO_BYTES), "10 MB"),
        (lambda: build_image("PNG", (8000, 7000), "1"), "megapixels"),
    ],
)
def test_an_invalid_file_is_rejected_with_a_reason_and_stores_nothing(chat, build_body, expected_error):
    response = upload_photo(chat, build_body())

    assert (response.status_code, Photo.objects.count(), chat.get_messages("customer")) == (400, 0, [])
    assert expected_error in response.json()["detail"]


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("image_format", PHOTO_FORMATS)
def test_a_corrupted_file_yields_a_jpeg_or_raises_invalid_photo(image_format):
    rng = random.Random(1)
    original = build_image_with_metadata(image_format)
    for _ in range(400):
        corrupted = bytearray(original)
        for _ in range(2):
            corrupted[rng.randrange(min(len(original), 300))] = rng.choice([0, 1, 2, 5, 7, 11, 255])
        with suppress(InvalidPhoto):
            assert reencode_as_jpeg(bytes(corrupted)).startswith(b"\xff\xd8")


def test_concurrent_uploads_cannot_exceed_the_conversation_limit(chat):
    responses = run_concurrently(*[partial(upload_photo, chat, build_image(), index) for index in range(12)])

    assert sorted(response.status_code for response in responses) == [202] * 10 + [409] * 2
    assert Photo.objects.count() == 10


def test_invalid_files_count_towards_the_daily_limit(chat):
    assert [upload_photo(chat, b"broken").status_code for _ in range(31)] == [400] * 30 + [429]


def test_a_customer_without_orders_cannot_upload_photos(harness):
    assert upload_photo(ChatClient(harness, "stranger@example.org"), build_image()).status_code == 409
