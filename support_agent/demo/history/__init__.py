"""The sample history: real records, created through the services by a child process with a mocked clock."""
