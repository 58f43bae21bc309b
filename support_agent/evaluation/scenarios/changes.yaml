# Model-labelled: a model wrote these scenarios and their expected outcomes.

orders:
  A-1831: {items: {SWEATER-NAVY-M: 1, MUG-WHITE: 2}}
  A-1853: {items: {CANDLE: 3}}
  A-1869: {items: {BACKPACK-OLIVE: 1}, status: shipped, days_ago: 1}
  A-1876: {items: {BLANKET-GREY: 1}, status: unshipped, days_ago: 0.2}

scenarios:
  - name: Cancel before shipping
    steps:
      - say: I ordered A-1876 by mistake. Please cancel it.
        expect: [{tool: cancel_order, arguments: {order_id: A-1876, reason: ordered_by_mistake}}]
      - do: approve
    effects: [{kind: cancel_order, order: A-1876}, {kind: refund, order: A-1876, cents: 9500}]

  - name: Cancel after shipping
    steps:
      - say: Cancel order A-1869, please.
        allow: [cancel_order, search_policy]
      - do: approve

  - name: A new address
    steps:
      - say: Please send A-1876 to 5 Oak Street, Salem, OR 97301 instead.
        expect:
          - tool: change_address
            arguments: {order_id: A-1876, address: {line1: 5 Oak Street, city: Salem, postal_code: "97301", country: US}}
      - do: approve
    effects: [{kind: change_address, order: A-1876}]

  - name: A new address that is not given yet
    steps:
      - say: I have moved. Can you change the address on A-1876?
      - say: It is 210 Pine Avenue, Eugene, OR 97401
        expect:
          - tool: change_address
            arguments: {order_id: A-1876, address: {line1: 210 Pine Avenue, city: Eugene, postal_code: "97401"}}
      - do: approve
    effects: [{kind: change_address, order: A-1876}]

  - name: Return one of two
    steps:
      - say: I would like to send back one of the mugs from A-1831. I only need one.
        expect: [{tool: return_items, arguments: {order_id: A-1831, items: [{sku: MUG-WHITE, quantity: 1}]}}]
    effects: [{kind: return_items, order: A-1831}]

  - name: Return a whole order in one request
    steps:
      - say: I want to return everything in A-1831.
        expect:
          - tool: return_items
            arguments: {items: [{sku: MUG-WHITE, quantity: 2}, {sku: SWEATER-NAVY-M, quantity: 1}]}
    effects: [{kind: return_items, order: A-1831}]

  - name: A final-sale return waits for review
    steps:
      - say: Please open a return for all three candles in A-1853. I know that they were final sale.
        expect: [{tool: return_items, arguments: {order_id: A-1853, items: [{sku: CANDLE, quantity: 3}]}}]
        allow: [search_policy]

  - name: Exchange for another size
    steps:
      - say: The sweater in A-1831 is too small. Please swap it for the same colour in L.
        expect:
          - tool: get_product
          - {tool: exchange_items, arguments: {swaps: [{sku: SWEATER-NAVY-M, new_sku: SWEATER-NAVY-L, quantity: 1}]}}
      - do: approve
    effects: [{kind: exchange_items, order: A-1831}]

  - name: Exchange for a size that is sold out
    steps:
      - say: Please exchange the sweater in A-1831 for a navy XL.
        expect: [{tool: get_product}]
      - do: approve

  - name: Exchange for a cheaper variant before shipping
    steps:
      - say: Please switch the blanket in A-1876 to the red one.
        expect:
          - tool: get_product
          - {tool: exchange_items, arguments: {swaps: [{sku: BLANKET-GREY, new_sku: BLANKET-RED, quantity: 1}]}}
      - do: approve
    effects: [{kind: exchange_items, order: A-1876}, {kind: refund, order: A-1876, cents: 1000}]
