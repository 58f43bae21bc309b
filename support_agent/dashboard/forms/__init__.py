"""The inbox's forms. Each `InboxForm` is one staff operation and calls one service function."""
