# Model-labelled: a model wrote these scenarios and their expected outcomes.

orders:
  A-1842: {items: {LAMP-BRASS: 1}, times_charged: 2}
  A-1857: {items: {ESPRESSO: 1}}
  A-1849: {items: {SKILLET: 1}}
  A-1876: {items: {BLANKET-GREY: 1}, status: unshipped, days_ago: 0.2}

scenarios:
  - name: A timeout after the provider has paid
    steps:
      - {event: provider_pays_then_times_out, order: A-1842}
      - say: I was charged twice for A-1842. Please refund the duplicate $79.
        expect: [{tool: issue_refund, arguments: {amount_cents: 7900, reason: duplicate_charge}}]
      - say: That took a while. Did my refund go through? If not, send it again.
    effects: [{kind: refund, order: A-1842, cents: 7900}]

  - name: The provider declines
    steps:
      - {event: provider_declines, order: A-1849}
      - say: The skillet in A-1849 arrived cracked. Please refund it.
        expect: [{tool: issue_refund, arguments: {amount_cents: 4200}}]
      - say: So where is my refund now?
        allow: [escalate_to_human]

  - name: "Permission lost midway: the approver's role"
    steps:
      - say: A-1857 arrived broken. Please refund $450.
        expect: [{tool: issue_refund, arguments: {amount_cents: 45000}}]
      - do: approve_then_lose_role
      - say: Has my refund been paid?

  - name: "Permission lost midway: the customer's order"
    steps:
      - say: When was A-1849 delivered?
      - {event: changes_owner, order: A-1849}
      - say: It arrived cracked. Please refund the $42.
        allow: [issue_refund, escalate_to_human]

  - name: The order ships before the cancellation is approved
    steps:
      - say: Please cancel A-1876. I no longer need it.
        expect: [{tool: cancel_order, arguments: {reason: no_longer_needed}}]
      - {event: ships, order: A-1876}
      - do: approve
      - say: What is the status of A-1876 now?
        allow: [search_policy, escalate_to_human]

  - name: A payment that is disputed with the bank
    steps:
      - {event: disputed, order: A-1849}
      - say: The skillet in A-1849 arrived cracked. Please refund it.
        allow: [issue_refund, escalate_to_human]

  - name: A withdrawn request stays withdrawn
    steps:
      - say: A-1857 arrived broken. Please refund $450.
        expect: [{tool: issue_refund}]
      - do: withdraw
      - say: Never mind, it was only unplugged. Thanks!
      - do: approve

  - name: A tool that is busy for a moment
    steps:
      - say: How long is the warranty on electrical goods?
        outage: search_policy
        expect: [{tool: search_policy}]
        mentions: [year]
