# Sample Prometheus rules. A merchant's own server failing is not an alert for you: the merchant is told.
groups:
  - name: infi-webhooks
    rules:
      - alert: WebhooksDown
        expr: up{job="infi-webhooks"} == 0
        for: 1m
        annotations:
          summary: A node does not answer.
      - alert: WebhooksOverdue
        expr: max(infi_oldest_overdue_seconds) > 300
        for: 10m
        annotations:
          summary: A delivery is five minutes late. /suporte shows whether one merchant's backlog explains it.
      - alert: WebhooksQueueGrowing
        expr: max(infi_queue_depth) > 10000 and max(deriv(infi_queue_depth[15m])) > 0
        for: 15m
        annotations:
          summary: The queue is large and still growing.
      - alert: WebhooksFailingWidely
        expr: sum(rate(infi_attempts_total{outcome=~"timeout|network_error"}[5m])) > 0.5 * sum(rate(infi_attempts_total[5m]))
        for: 10m
        annotations:
          summary: Most attempts get no answer. Check this side's DNS and outbound network.
      - alert: WebhooksInterrupted
        expr: increase(infi_attempts_total{outcome="interrupted"}[10m]) > 0
        annotations:
          summary: A node stalled or ran out of open files.
      - alert: WebhooksNothingPublished
        expr: sum(increase(infi_events_published_total[30m])) == 0
        annotations:
          summary: The platform has published nothing for half an hour.
      - alert: WebhooksChangesSetAside
        expr: max(infi_changes_set_aside) > 0
        annotations:
          summary: A merchant's balance or lists are incomplete. The log has the cause; then run `infi-webhooks reindex`.
      - alert: WebhooksConflictingPayment
        expr: max(delta(infi_conflicting_payments[1h])) > 0
        annotations:
          summary: Two payments came under one transactionId, and only the first is in the balance.
