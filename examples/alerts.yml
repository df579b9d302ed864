# Alert rules for Prometheus. Every replica reports the same queues and targets, hence `max by` and `min by`.
groups:
  - name: handoffd
    rules:
      - alert: HandoffdDown
        expr: up{job="handoffd"} == 0 or handoffd_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} or its database is down, so agents cannot reply or hand off there."

      - alert: HandoffdFailingRequests
        expr: sum(rate(handoffd_http_requests_total{status=~"5.."}[5m])) / sum(rate(handoffd_http_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail."

      - alert: HandoffdDeadlinePassed
        expr: time() - min by (desk) (handoffd_queue_oldest_deadline_timestamp_seconds) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A ticket at {{ $labels.desk }} is {{ $value | humanizeDuration }} past its deadline."

      - alert: HandoffdPacketsRefused
        expr: sum(increase(handoffd_refusals_total{code="invalid_packet"}[15m])) > 20
        labels: {severity: warning}
        annotations:
          summary: Many packets are refused. The scorecard shows which agent and which field.

      - alert: HandoffdDeliveriesStuck
        expr: max by (target) (handoffd_delivery_failed + handoffd_delivery_disabled) > 0 or max by (target) (handoffd_delivery_retrying + handoffd_delivery_behind_events) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Deliveries to {{ $labels.target }} fail or fall behind."

      - alert: HandoffdRepliesFailing
        expr: max by (target) (handoffd_replies_failing) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Replies to customers through {{ $labels.target }} are failing. GET /v1/deliveries?replies=true says why."

      - alert: HandoffdRepliesDelayed
        expr: max by (target) (handoffd_replies_oldest_pending_age_seconds) > 180
        labels: {severity: page}
        annotations:
          summary: "A reply has waited {{ $value | humanizeDuration }} at {{ $labels.target }}, and fails after ten minutes."

      - alert: HandoffdRepliesLost
        expr: max by (target) (handoffd_replies_failed) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} replies through {{ $labels.target }} did not reach their customers in the last hour."

      - alert: HandoffdTaskPanicked
        expr: increase(handoffd_task_panics_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The background task {{ $labels.task }} on {{ $labels.instance }} panicked. The log has the cause."
