"""Customer photo uploads. Only the pixels are stored, never the original file, its name or its metadata."""

import struct
import threading
from io import BytesIO
from uuid import uuid5

from PIL import ExifTags, Image, ImageOps

from approvals.exceptions import Conflict
from approvals.journal.services import journal_transaction
from support_agent.agent.models import Conversation, Photo
from support_agent.agent.selectors.conversations import lock_conversation
from support_agent.agent.services.conversations import add_customer_message
from support_agent.core.rate_limits import DAY, enforce_rate_limit
from support_agent.shop.models import Order

MAX_PHOTO_MEGABYTES = 10
MAX_PHOTO_BYTES = MAX_PHOTO_MEGABYTES * 1024 * 1024
MAX_PHOTO_MEGAPIXELS = 52
MAX_PHOTOS_PER_CONVERSATION = 10
MAX_PHOTOS_PER_DAY = 30
MAX_SIDE_PIXELS = 1600
PHOTO_FORMATS = ["JPEG", "PNG", "WEBP"]
PHOTO_TOO_LARGE_MESSAGE = f"That photo is larger than {MAX_PHOTO_MEGABYTES} MB."
TOO_MANY_PIXELS_MESSAGE = f"That photo has more than {MAX_PHOTO_MEGAPIXELS} megapixels."
# The text of a photo's message. The model receives this instead of the image.
PHOTO_CAPTION = "(Photo attached. The team can see it; the AI cannot.)"

# Limits concurrent decoding, because a decoded photo can take hundreds of megabytes.
_decode_semaphore = threading.Semaphore(2)


class InvalidPhoto(Exception):
    """The exception message is shown to the customer."""


def add_photo(conversation: Conversation, upload: bytes, client_id: str) -> None:
    """Idempotent for a given `client_id`."""
    photo = Photo(id=uuid5(conversation.pk, client_id), conversation=conversation)
    if not _should_store_photo(photo):
        return
    # Counted before decoding, in a separate transaction, so that invalid files also count towards the limit.
    with journal_transaction():
        error_message = f"That is more than {MAX_PHOTOS_PER_DAY} photos in a day."
        enforce_rate_limit(f"photos:{conversation.customer_id}", MAX_PHOTOS_PER_DAY, DAY, error_message)
    photo.jpeg = reencode_as_jpeg(upload)
    with journal_transaction():
        lock_conversation(conversation.pk)
        if _should_store_photo(photo):
            photo.save(force_insert=True)
            add_customer_message(conversation, PHOTO_CAPTION, client_id, photo_id=photo.pk)


def reencode_as_jpeg(upload: bytes) -> bytes:
    if len(upload) > MAX_PHOTO_BYTES:
        raise InvalidPhoto(PHOTO_TOO_LARGE_MESSAGE)
    try:
        with _decode_semaphore, Image.open(BytesIO(upload), formats=PHOTO_FORMATS) as image:
            if image.width * image.height > MAX_PHOTO_MEGAPIXELS * 1_000_000:
                raise InvalidPhoto(TOO_MANY_PIXELS_MESSAGE)
            image.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
            rgba_image = image.convert("RGBA")
            orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Image.DecompressionBombError as error:
        raise InvalidPhoto(TOO_MANY_PIXELS_MESSAGE) from error
    except (IndexError, OSError, SyntaxError, ValueError, struct.error) as error:
        raise InvalidPhoto("That file is not a JPEG, PNG or WebP photo, or it is damaged.") from error
    # Paste into a new image, because Pillow copies some metadata from the source image.
    rgb_image = Image.new("RGB", rgba_image.size, "white")
    rgb_image.paste(rgba_image, mask=rgba_image)
    rgb_image.getexif()[ExifTags.Base.Orientation] = orientation
    output = BytesIO()
    ImageOps.exif_transpose(rgb_image).save(output, "JPEG", quality=82)
    return output.getvalue()


def _should_store_photo(photo: Photo) -> bool:
    """Returns False if `photo` is already stored. Raises `Conflict` if the conversation may not store it."""
    conversation = photo.conversation
    stored_ids = set(conversation.photos.values_list("pk", flat=True))
    if photo.pk in stored_ids:
        return False
    if not Order.objects.filter(customer=conversation.customer_id, customer__erased_at=None).exists():
        raise Conflict("Photos are for orders. Please verify the email that you ordered with first.")
    if len(stored_ids) >= MAX_PHOTOS_PER_CONVERSATION:
        raise Conflict(f"A chat can hold {MAX_PHOTOS_PER_CONVERSATION} photos.")
    return True
