"""Display labels for the fields of `Policy`, shared by the forms and the diff."""

SETTING_LABELS = {
    "customer_period_days": "Customer period, in days",
    "window_days": "Refund and return window, in days",
    "confirm_within_minutes": "Time to confirm, in minutes",
    "decide_within_hours": "Time to decide, in hours",
    "return_within_days": "Time to send goods back, in days",
    "return_address": "Return address",
    "shop_name": "Shop name",
    "time_zone": "Time zone",
}
LIMIT_LABELS = {
    "customer_cents": "Unreviewed for one customer",
    "shop_daily_cents": "Unreviewed for the shop in a day",
    "two_supervisors_above_cents": "Two supervisors above",
}
