"""A stateful fake of one Shopify store. It was written from the schema and the docs, not from a live store."""
