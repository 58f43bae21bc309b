"""Triggers that make `journal_entry` append-only. The only permitted update sets `content` and `salt` to NULL.

They are installed on `post_migrate`, because SQLite drops a table's triggers when a migration rebuilds the table.
"""

from typing import Any

from django.db import connections

IMMUTABLE_COLUMNS = "id, chain, seq, at, kind, actor, owner, subject, action, tool, outcome, data, content_digest, hash"
NOT_ERASURE_CONDITION = "NEW.content IS NOT NULL OR NEW.salt IS NOT NULL"
TRIGGER_EVENTS = {
    "journal_no_update": f"UPDATE OF {IMMUTABLE_COLUMNS} ON journal_entry FOR EACH ROW",
    "journal_no_rewrite": f"UPDATE OF content, salt ON journal_entry FOR EACH ROW WHEN ({NOT_ERASURE_CONDITION})",
    "journal_no_delete": "DELETE ON journal_entry FOR EACH ROW",
}
ERROR_LITERAL = "'The journal is append-only'"

STATEMENTS_BY_VENDOR = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS {name} BEFORE {event} BEGIN SELECT RAISE(ABORT, {ERROR_LITERAL}); END"
        for name, event in TRIGGER_EVENTS.items()
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION journal_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE EXCEPTION {ERROR_LITERAL} USING ERRCODE = 'integrity_constraint_violation'; END $$",
        *(
            f"CREATE OR REPLACE TRIGGER {name} BEFORE {event} EXECUTE FUNCTION journal_refuse()"
            for name, event in (TRIGGER_EVENTS | {"journal_no_truncate": "TRUNCATE ON journal_entry"}).items()
        ),
    ],
}


def install_triggers(using: str = "default", **_: Any) -> None:
    connection = connections[using]
    with connection.cursor() as cursor:
        for statement in STATEMENTS_BY_VENDOR[connection.vendor]:
            cursor.execute(statement)
