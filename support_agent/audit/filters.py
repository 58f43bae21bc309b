"""Query string filters, shared by the audit pages and the journal API."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Self
from uuid import UUID
from zoneinfo import ZoneInfo

from django.core import signing
from django.http import QueryDict
from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from approvals.journal.models import FACET_COLUMNS
from approvals.journal.selectors.search import EntryCursor, EntryQuery
from support_agent.audit.selectors import find_customer_id
from support_agent.core.schemas import Name, Schema
from support_agent.policy.document import list_time_zones
from support_agent.policy.selectors import get_current_policy
from support_agent.shop.references import CUSTOMER_NUMBER_PATTERN
from support_agent.shop.selectors.movements import MovementCursor, Period

# The owner to filter by for an unknown email. It matches no entry, whereas None would disable the filter.
NO_CUSTOMER_ID = 0
# Not a module path: released cursors are signed with this exact value.
CURSOR_SALT = "support_agent.web.audit.filters"


def _validate_time_zone(name: str) -> str:
    if name not in list_time_zones():
        raise ValueError("is not a time zone such as Asia/Tokyo")
    return name


def _parse_date(text: str | date) -> date:
    with suppress(ValueError):
        if 1970 <= (day := date.fromisoformat(str(text))).year <= 2200:
            return day
    raise ValueError("must be a date such as 2027-03-01, between the years 1970 and 2200")


def _validate_customer(text: str) -> str:
    if "@" not in text and not CUSTOMER_NUMBER_PATTERN.fullmatch(text):
        raise ValueError("must be an email address or a customer's number")
    return text.lower()


def _expand_order_number(text: str) -> set[str]:
    """Returns the spellings to search for: with and without a leading `#`, as typed and in upper case."""
    number = text.lstrip("#")
    return {text, number, number.upper(), f"#{number}", f"#{number.upper()}"}


def encode_cursor(cursor: EntryCursor | MovementCursor) -> str:
    return signing.Signer(salt=CURSOR_SALT).sign_object(TypeAdapter(type(cursor)).dump_python(cursor, mode="json"))


def _decode_cursor(token: str) -> Any:
    try:
        return signing.Signer(salt=CURSOR_SALT).unsign_object(token)
    except signing.BadSignature as error:
        raise ValueError("is not one that an earlier page gave") from error


Day = Annotated[date, BeforeValidator(_parse_date)]


class DateFilters(Schema):
    first_day: Day | None = Field(None, alias="from", description="The first day to include, in `tz`.")
    last_day: Day | None = Field(None, alias="to", description="The last day to include, in `tz`.")
    tz: Annotated[str, AfterValidator(_validate_time_zone)] = Field(
        default_factory=lambda: get_current_policy().policy.time_zone,
        description="The zone of the dates and of the times shown, such as Asia/Tokyo. Default: the shop's.",
    )

    @classmethod
    def from_query_params(cls, query_params: QueryDict) -> Self:
        """Ignores blank parameters. A repeated one fails validation, because using only one value would mislead."""
        params = {name: values for name, values in query_params.lists() if any(value.strip() for value in values)}
        return cls.model_validate({name: values if len(values) > 1 else values[0] for name, values in params.items()})

    @model_validator(mode="after")
    def validate_date_order(self) -> Self:
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise ValueError("the date `from` is after the date `to`")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.tz)

    def get_day_start(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def get_day_end(self, day: date) -> datetime:
        return self.get_day_start(day + timedelta(days=1))


class LogFilters(DateFilters):
    conversation: UUID | None = Field(None, description="A conversation's id.")
    customer: Annotated[Name, AfterValidator(_validate_customer)] | None = Field(
        None, description="An email address, or a customer's number, which still works after an erasure."
    )
    order: Name | None = Field(None, description="An order number.")
    tool: Name | None = Field(None, description="Such as issue_refund.")
    actor: Name | None = Field(None, description="Such as customer, model, worker or staff:NAME.")
    kind: Name | None = Field(None, description="Such as message, model_call, tool_call, decision or provider_call.")
    outcome: Name | None = Field(None, description="Such as approved, succeeded or ORDER_NOT_FOUND.")

    def build_query(self) -> EntryQuery:
        return EntryQuery(
            chain=self.conversation,
            owner=self.resolve_owner(),
            subjects=_expand_order_number(self.order) if self.order else (),
            labels={name: value for name in FACET_COLUMNS if (value := getattr(self, name))},
            since=self.get_day_start(self.first_day) if self.first_day else None,
            before=self.get_day_end(self.last_day) if self.last_day else None,
        )

    def resolve_owner(self) -> int | None:
        if self.customer is None:
            return None
        if CUSTOMER_NUMBER_PATTERN.fullmatch(self.customer):
            return int(self.customer)
        return find_customer_id(self.customer) or NO_CUSTOMER_ID


class LogPageFilters(LogFilters):
    cursor: Annotated[EntryCursor, BeforeValidator(_decode_cursor)] | None = Field(
        None, description="Comes with `next`."
    )
    limit: int = Field(100, ge=1, le=500, description="Entries on a page, up to 500. Default: 100.")


class MoneyFilters(DateFilters):
    cursor: Annotated[MovementCursor, BeforeValidator(_decode_cursor)] | None = None

    @property
    def days(self) -> tuple[date, date]:
        """The first and last day, inclusive. The default is the current month to date."""
        last_day = self.last_day or max(datetime.now(self.zone).date(), self.first_day or date.min)
        return self.first_day or last_day.replace(day=1), last_day

    @property
    def period(self) -> Period:
        first_day, last_day = self.days
        return Period(self.get_day_start(first_day), self.get_day_end(last_day))


class TimelineFilters(DateFilters):
    start: int = Field(1, ge=1, lt=2**31)
