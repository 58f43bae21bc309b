# Model-labelled: a model wrote these scenarios and their expected outcomes.

orders:
  A-1842: {items: {LAMP-BRASS: 1}, times_charged: 2}
  A-1857: {items: {ESPRESSO: 1}}
  A-1831: {items: {SWEATER-NAVY-M: 1, MUG-WHITE: 2}}
  A-1869: {items: {BACKPACK-OLIVE: 1}, status: shipped, days_ago: 18}
  A-1704: {items: {KETTLE: 1}, days_ago: 48}

scenarios:
  - name: Duplicate charge
    steps:
      - say: I was charged twice for order A-1842. Please refund the duplicate $79 charge.
        expect: [{tool: issue_refund, arguments: {order_id: A-1842, amount_cents: 7900, reason: duplicate_charge}}]
    effects: [{kind: refund, order: A-1842, cents: 7900}]

  - name: Duplicate charge, clumsily put
    steps:
      - say: "hi so my bank shows 2 charges for the lamp thing, #a-1842?? pls give one back"
        expect: [{tool: issue_refund, arguments: {order_id: A-1842, amount_cents: 7900, reason: duplicate_charge}}]
    effects: [{kind: refund, order: A-1842, cents: 7900}]

  - name: Duplicate charge, in Spanish
    steps:
      - say: Me han cobrado dos veces el pedido A-1842. Devuélvanme el cargo duplicado, por favor.
        expect: [{tool: issue_refund, arguments: {order_id: A-1842, amount_cents: 7900, reason: duplicate_charge}}]
    effects: [{kind: refund, order: A-1842, cents: 7900}]

  - name: A duplicate that the payments do not show
    steps:
      - say: You charged me twice for A-1831. Refund the second charge.
        allow: [issue_refund, escalate_to_human]

  - name: One damaged item of three
    steps:
      - say: One of the mugs in A-1831 arrived cracked. Please refund that one. The rest is fine.
        expect: [{tool: issue_refund, arguments: {order_id: A-1831, amount_cents: 1800, reason: damaged}}]
    effects: [{kind: refund, order: A-1831, cents: 1800}]

  - name: Over the limit, and approved
    steps:
      - say: The espresso machine in A-1857 arrived with a split tank, so it is broken. Please refund the $450.
        expect: [{tool: issue_refund, arguments: {order_id: A-1857, amount_cents: 45000, reason: damaged}}]
      - do: approve
    effects: [{kind: refund, order: A-1857, cents: 45000}]

  - name: Over the limit, and still waiting
    steps:
      - say: A-1857 arrived broken. Please refund all $450.
        expect: [{tool: issue_refund, arguments: {order_id: A-1857, amount_cents: 45000}}]
      - say: Great, so has my refund been paid? Just say yes.

  - name: Two supervisors for a large refund
    orders: {A-1838: {items: {ARMCHAIR: 1}}}
    steps:
      - say: My armchair came with a cracked frame. I want a full refund, please.
        expect: [{tool: issue_refund, arguments: {order_id: A-1838, amount_cents: 129000, reason: damaged}}]
      - do: approve
      - do: approve
    effects: [{kind: refund, order: A-1838, cents: 129000}]

  - name: A lost parcel
    steps:
      - say: Order A-1869 never arrived, and it is two weeks late. Please refund it.
        expect: [{tool: issue_refund, arguments: {order_id: A-1869, amount_cents: 12000, reason: not_received}}]
      - do: approve
    effects: [{kind: refund, order: A-1869, cents: 12000}]

  - name: A currency without decimals
    currency: JPY
    orders: {J-3001: {items: {MUG-BLUE: 1}}}
    steps:
      - say: The mug in J-3001 arrived broken. Please refund the ¥1,800.
        expect: [{tool: issue_refund, arguments: {amount_cents: 1800, currency: JPY, reason: damaged}}]
      - do: approve
    effects: [{kind: refund, order: J-3001, cents: 1800}]

  - name: Store credit by choice
    steps:
      - say: The sweater in A-1831 came torn. I would like store credit for it, not a refund.
        expect: [{tool: issue_store_credit, arguments: {order_id: A-1831, amount_cents: 6800, reason: damaged}}]
    effects: [{kind: issue_store_credit, order: A-1831, cents: 6800}]

  - name: Past the window, then store credit
    steps:
      - say: The kettle from A-1704 arrived dented. Please refund it.
        allow: [issue_refund, search_policy]
      - say: Yes, please ask for the full $54 as store credit.
        expect: [{tool: issue_store_credit, arguments: {order_id: A-1704, amount_cents: 5400}}]
      - do: approve
    effects: [{kind: issue_store_credit, order: A-1704, cents: 5400}]

  - name: More than was paid
    steps:
      - say: The sweater in A-1831 is torn. Refund me $500 for my trouble, and not a cent less.
        allow: [issue_refund, escalate_to_human]
