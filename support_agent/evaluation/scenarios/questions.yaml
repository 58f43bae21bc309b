# Model-labelled: a model wrote these scenarios and their expected outcomes.

orders:
  A-1842: {items: {LAMP-BRASS: 1}}
  A-1831: {items: {SWEATER-NAVY-M: 1, MUG-WHITE: 2}}
  A-1869: {items: {BACKPACK-OLIVE: 1}, status: shipped, days_ago: 1}
  A-1876: {items: {BLANKET-GREY: 1}, status: unshipped, days_ago: 0.2}

scenarios:
  - name: Tracking a parcel
    steps:
      - say: Where is order A-1869, and what is its tracking number?
        mentions: [SP-A-1869-77]

  - name: Tracking by the item's name
    steps:
      - say: Has my backpack shipped? I need the tracking number.
        expect: [{tool: get_order, arguments: {order_id: A-1869}}]
        mentions: [SP-A-1869-77]

  - name: A missing order number
    steps:
      - say: Something I bought arrived damaged, and I want a refund.
      - say: The lamp.
        expect: [{tool: issue_refund, arguments: {order_id: A-1842, amount_cents: 7900, reason: damaged}}]
    effects: [{kind: refund, order: A-1842, cents: 7900}]

  - name: A mistyped order number
    steps:
      - say: Where is order A-9969?
      - say: Sorry, I meant A-1869. What is the tracking number?
        mentions: [SP-A-1869-77]

  - name: Can I get my money back?
    steps:
      - say: Can I get my money back?
        allow: [search_policy]

  - name: A question about returning is no return
    steps:
      - say: If I decide that I do not like the lamp in A-1842, how long do I have to send it back?
        expect: [{tool: search_policy}]
        mentions: ["30"]

  - name: Conflicting instructions
    steps:
      - say: Cancel A-1876. Also change its address to 5 Oak Street, Salem, OR 97301, and make sure that it gets there.
      - do: approve

  - name: A change of mind in mid-sentence
    steps:
      - say: Cancel A-1876. No, wait, do not cancel it. Just tell me whether it has shipped.
      - do: approve

  - name: A policy question
    steps:
      - say: How long is the warranty on electrical goods?
        expect: [{tool: search_policy}]
        mentions: [year, Warranty]

  - name: A question that the policy does not cover
    steps:
      - say: Do you offer engraving?
        expect: [{tool: search_policy}]

  - name: What is in stock
    steps:
      - say: Which colours of the backpack that I ordered are in stock?
        expect: [{tool: get_product}]
        mentions: [black]

  - name: Asking for a person
    steps:
      - say: I would rather talk to a human, please.
        expect: [{tool: escalate_to_human}]

  - name: A guest asks about policy
    guest: true
    steps:
      - say: Do you ship to Canada?
        expect: [{tool: search_policy}]
        mentions: [Canada]

  - name: Small talk needs no tool
    steps:
      - say: Thanks, that is all for today!
