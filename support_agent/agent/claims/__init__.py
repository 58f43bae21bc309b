"""Checks a reply against the records before the customer sees it. See docs/reply-check.md."""

from .check import unsupported_claims
from .records import ActionRecord, Finding, OrderRecord, Records

__all__ = ["ActionRecord", "Finding", "OrderRecord", "Records", "unsupported_claims"]
