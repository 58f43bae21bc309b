"""One app for each external system. Each registers its own gateways and checks in `apps.py`."""
