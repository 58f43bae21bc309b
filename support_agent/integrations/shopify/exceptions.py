from approvals.exceptions import ServiceUnavailable
from support_agent.integrations.shopify.graphql.formats import Node, truncate_text


class UnknownResult(ServiceUnavailable):
    """No usable response, so a mutation may or may not have run.

    Only an error code is kept, because Shopify's message can contain the request's variables.
    """

    def __init__(self, code: str) -> None:
        super().__init__(f"Shopify: {code}")
        self.code = code


class NotExecuted(UnknownResult):
    """The request was rejected before execution, so it is safe to retry."""


class MutationRejected(Exception):
    """A mutation returned `userErrors`, which arrive with HTTP 200."""

    def __init__(self, errors: list[Node]) -> None:
        super().__init__(truncate_text("; ".join(error["message"] for error in errors), 200))
        self.fields = sorted({error["field"][-1] for error in errors if error["field"]})
