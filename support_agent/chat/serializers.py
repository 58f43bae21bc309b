from typing import Annotated

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import AfterValidator, Field

from support_agent.core.schemas import Email, Name, Schema

Seq = Annotated[int, Field(ge=0, lt=2**31)]


def _validate_email_address(email: str) -> str:
    try:
        validate_email(email)
    except ValidationError as error:
        raise ValueError("is not an email address") from error
    return email


class EmailCodeRequest(Schema):
    email: Annotated[Email, AfterValidator(_validate_email_address)]


class EmailCodeSubmission(Schema):
    code: Annotated[str, Field(pattern="^[0-9]{6}$")]


class ThreadPosition(Schema):
    seq: Seq


class PhotoUpload(Schema):
    client_id: Name
