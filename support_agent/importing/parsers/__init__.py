"""Parses a shop's order export, CSV or xlsx, into orders. This package does not use Django."""

from support_agent.importing.parsers.exceptions import ExportError
from support_agent.importing.parsers.export import Export, ExportedOrder, open_export
from support_agent.importing.parsers.options import ReadOptions

__all__ = ["Export", "ExportError", "ExportedOrder", "ReadOptions", "open_export"]
