"""Pagination of GraphQL connections."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from support_agent.integrations.shopify.exceptions import NotExecuted, UnknownResult
from support_agent.integrations.shopify.graphql.client import MAX_COST_EXCEEDED, execute_operation, run_query
from support_agent.integrations.shopify.graphql.formats import Node, build_updated_filter, parse_timestamp

PAGE_SIZE = 50
BULK_THROTTLE_TIMEOUT_SECONDS = 120
# Refunds share the rate-limit bucket, so a bulk read waits for this fraction of it before each further page.
MIN_BUCKET_FRACTION = 0.75


def fetch_all_nodes(name: str, path: str, *, first_page: Node | None = None, **variables: Any) -> list[Node]:
    """Returns all nodes of the connection at the dotted `path`. Pass `first_page` if it is already fetched."""
    page = first_page or _fetch_page(name, path, variables)
    nodes = list(page["nodes"])
    while page["pageInfo"]["hasNextPage"]:
        page = _fetch_page(name, path, variables | {"after": page["pageInfo"]["endCursor"]})
        nodes += page["nodes"]
    return nodes


def iter_updated_pages(name: str, since: datetime | None, condition: str = "") -> Iterator[list[Node]]:
    """Yields pages of orders or products, ordered by `updatedAt`.

    Shopify paginates at most 25,000 results of one search, so each page starts a new search from the last timestamp
    seen. A cursor is needed only to get past a page whose nodes were all updated in the same second.
    """
    page_size = PAGE_SIZE
    cursor = None
    # The `(id, updatedAt)` of yielded nodes that the next search can return again.
    seen_versions: set[tuple[str, str]] = set()
    while True:
        search = " AND ".join(filter(None, [build_updated_filter(since), condition])) or None
        variables = {"search": search, "size": page_size, "after": cursor}
        try:
            response = execute_operation(name, variables, throttle_timeout=BULK_THROTTLE_TIMEOUT_SECONDS)
        except NotExecuted as error:
            if error.code != MAX_COST_EXCEEDED or page_size == 1:
                raise
            page_size //= 2
            continue
        [page] = response.data.values()
        if new_nodes := [node for node in page["nodes"] if (node["id"], node["updatedAt"]) not in seen_versions]:
            yield new_nodes
        if not page["pageInfo"]["hasNextPage"]:
            return
        resume_time = get_resume_time(page["nodes"])
        if since and resume_time <= since:
            cursor = page["pageInfo"]["endCursor"]
        else:
            since, cursor = resume_time, None
        seen_versions = {version for version in seen_versions if parse_timestamp(version[1]) >= since}
        seen_versions |= {(node["id"], node["updatedAt"]) for node in new_nodes}
        time.sleep(response.compute_refill_seconds(bucket_fraction=MIN_BUCKET_FRACTION))


def get_resume_time(page: list[Node]) -> datetime:
    """The earliest `updatedAt` of the last 5 nodes: a node that was just updated briefly keeps its old position."""
    return min(parse_timestamp(node["updatedAt"]) for node in page[-5:])


def _fetch_page(name: str, path: str, variables: Node) -> Node:
    node = run_query(name, **variables)
    for field in path.split("."):
        if (node := node[field]) is None:
            raise UnknownResult(f"{field} is gone")
    return node
