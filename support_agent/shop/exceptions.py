class UnknownPayment(Exception):
    """The provider has no such payment."""


class UpsertError(Exception):
    """An order or product conflicts with another in its batch or with a stored row. The batch is rolled back."""

    def __init__(self, message: str, number: str = "") -> None:
        super().__init__(message)
        self.number = number
