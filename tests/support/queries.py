from contextlib import contextmanager

from django.db import connection


@contextmanager
def capture_queries():
    """Yields a list of statements with their parameters. Django's own log lacks the text of prepared statements."""
    queries = []

    def record_query(execute, sql, params, many, context):
        queries.append({"sql": sql, "params": params})
        return execute(sql, params, many, context)

    with connection.execute_wrapper(record_query):
        yield queries
