"""Filtering by any combination of `kind`, `outcome`, `tool` and `actor` with a single index.

A facet is the concatenation of those four columns, and even a large journal has few distinct facets. A search lists
them with a loose index scan, reads the first entries of each matching facet, and merges the results. It reads no entry
that does not match, however rare the combination. The ORM can express neither query.
"""

from collections.abc import Mapping

from django.db import connection
from django.db.models import QuerySet

from approvals.journal.models import FACET_COLUMNS, FACET_JOINER, Entry

FACET_EXPRESSION = f"({FACET_JOINER.join(FACET_COLUMNS)})"

DISTINCT_FACETS_SQL = f"""
    WITH RECURSIVE facets(facet) AS (
        SELECT ''
        UNION ALL
        SELECT (
            SELECT {FACET_EXPRESSION} FROM journal_entry WHERE {FACET_EXPRESSION} > facet
            ORDER BY {FACET_EXPRESSION} LIMIT 1
        ) FROM facets WHERE facet IS NOT NULL
    ) SELECT facet FROM facets WHERE facet > ''"""

PER_FACET_JOIN_SQL = {
    "sqlite": f"""CROSS JOIN journal_entry candidate WHERE candidate.id IN (
        SELECT id FROM journal_entry WHERE {FACET_EXPRESSION} = facet AND {{where}}
        ORDER BY {{order}} LIMIT {{size}})""",
    # With `=` instead of `= ANY`, the planner may choose `entry_by_time`, and scan the whole table for a rare facet.
    "postgresql": f"""CROSS JOIN LATERAL (
        SELECT id, at FROM journal_entry WHERE {FACET_EXPRESSION} = ANY(ARRAY[facet]) AND {{where}}
        ORDER BY {FACET_EXPRESSION} {{direction}}, {{order}} LIMIT {{size}}) candidate""",
}


def list_facets() -> list[dict[str, str]]:
    """Returns the distinct combinations of `FACET_COLUMNS` in the journal."""
    with connection.cursor() as cursor:
        cursor.execute(DISTINCT_FACETS_SQL)
        return [dict(zip(FACET_COLUMNS, facet.split("|", 3), strict=True)) for (facet,) in cursor.fetchall()]


def list_entries_by_facet(
    entries: QuerySet[Entry], labels: Mapping[str, str], size: int, *, newest_first: bool
) -> list[Entry]:
    """Returns the first `size` of `entries` by time that match `labels`. `entries` may filter only `at` and `id`."""
    matching_facets = ["|".join(facet.values()) for facet in list_facets() if labels.items() <= facet.items()]
    if not matching_facets:
        return []
    direction = "DESC" if newest_first else "ASC"
    order = f"at {direction}, id {direction}"
    where, params = entries.query.get_compiler(connection=connection).compile(entries.query.where)
    join_clause = PER_FACET_JOIN_SQL[connection.vendor].format(where=where, order=order, direction=direction, size=size)
    statement = f"""
        WITH matching(facet) AS (VALUES {", ".join(["(%s)"] * len(matching_facets))})
        SELECT * FROM journal_entry WHERE id IN (SELECT id FROM matching {join_clause} ORDER BY {order} LIMIT {size})
        ORDER BY {order}"""
    return list(Entry.objects.raw(statement, [*matching_facets, *params]))
