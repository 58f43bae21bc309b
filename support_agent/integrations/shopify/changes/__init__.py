"""One module for each kind of order change. Each implements `shop_gateway.ChangeHandler`."""
