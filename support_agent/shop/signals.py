from django.dispatch import Signal

# Sent with `customer` inside the erasure transaction, before its fields are cleared. Each app deletes its own copies.
pre_erase = Signal()
