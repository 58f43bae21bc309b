"""The settings that admins edit, with their defaults."""

from datetime import time
from functools import cache
from typing import Annotated, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import ConfigDict, Field, field_validator, model_validator

from support_agent.core.schemas import Cents, Currency, Schema, ShortText

Days = Annotated[int, Field(ge=1, le=3650)]


@cache
def list_time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"} | {"UTC"})


class FrozenSchema(Schema):
    model_config = ConfigDict(frozen=True)


class Limits(FrozenSchema):
    customer_cents: Cents
    shop_daily_cents: Cents
    two_supervisors_above_cents: Cents


class Hours(FrozenSchema):
    opens: time
    closes: time

    @model_validator(mode="after")
    def validate_interval(self) -> Self:
        if self.opens >= self.closes:
            raise ValueError("must open before it closes")
        return self


class Policy(FrozenSchema):
    limits: dict[Currency, Limits] = {
        "USD": Limits(customer_cents=100_00, shop_daily_cents=2_000_00, two_supervisors_above_cents=1_000_00)
    }
    customer_period_days: Days = 30
    window_days: Days = 30
    confirm_within_minutes: Annotated[int, Field(ge=1, le=10_080)] = 60
    decide_within_hours: Annotated[int, Field(ge=1, le=720)] = 72
    return_within_days: Days = 14
    return_address: ShortText = ""
    shop_name: ShortText = ""
    time_zone: str = "UTC"
    # Keyed by weekday, with Monday as 0. If it is empty, customers are promised no reply time.
    opening_hours: dict[Annotated[int, Field(ge=0, le=6)], Hours] = {}

    @field_validator("time_zone")
    @classmethod
    def validate_time_zone(cls, name: str) -> str:
        if name not in list_time_zones():
            raise ValueError("is not a time zone such as Europe/Berlin")
        return name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)
