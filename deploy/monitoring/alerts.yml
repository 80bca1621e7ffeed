groups:
  - name: tonedown
    rules:
      - alert: TonedownTritonDown
        expr: tonedown_service_up{service="triton"} == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: A worker can use no Triton server, so posts wait in Kafka.
          action: Read the worker's /readyz for the cause, then Triton's log. Work resumes by itself.
      - alert: TonedownKafkaDown
        expr: tonedown_service_up{service="kafka"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Kafka does not answer a worker, or refuses its writes.
          action: The worker's /readyz names the topic. Check its ACLs, its max.message.bytes and its in-sync replicas.
      - alert: TonedownNoClassifyWorker
        expr: absent(tonedown_worker{role="classify"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No classify worker is running, so no post gets a verdict.
          action: Read the last line of a worker's log, and run `tonedown doctor` with its settings.
      - alert: TonedownNoRewriteWorker
        expr: absent(tonedown_worker{role="rewrite"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No rewrite worker is running.
          action: Read the last line of a worker's log. Flagged posts wait in their topic, for as long as it retains them.
      - alert: TonedownPostsMissed
        # The second half catches a worker that counted its loss before it was first scraped.
        expr: >-
          increase(tonedown_missed_records_total[15m]) > 0
          or (tonedown_missed_records_total > 0 unless tonedown_missed_records_total offset 15m)
        labels: { severity: critical }
        annotations:
          summary: Retention deleted records of {{ $labels.topic }} before they were read.
          action: The log gives the partitions and counts. Produce those posts again, then raise retention or capacity.
      - alert: TonedownFallingBehind
        expr: max by (topic) (tonedown_oldest_waiting_seconds) > 120
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Records of {{ $labels.topic }} wait for more than two minutes.
          action: If the members stage takes the time, add Triton replicas. Otherwise add workers.
      - alert: TonedownDeadLetters
        expr: sum by (code) (rate(tonedown_dead_letters_total[10m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Records keep becoming dead letters with the code {{ $labels.code }}.
          action: Run `tonedown dead list`, fix the producer or the setting, then run `tonedown dead replay`.
      - alert: TonedownEverythingSkipped
        expr: >-
          sum(rate(tonedown_passed_over_total{kind="skipped"}[10m])) > 0
          and sum(rate(tonedown_verdicts_total[10m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Records are read and skipped for lack of text, and none gets a verdict.
          action: The log names the fields that they have. Fix TONEDOWN_TEXT_FIELD, and move the group's offsets back.
      - alert: TonedownRegistryDown
        expr: rate(tonedown_retries_total{service="registry"}[5m]) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Schema Registry gives a worker no schema, so posts wait in Kafka.
          action: The worker's /readyz has the status or the error. Work resumes by itself.
      - alert: TonedownRewritesDropped
        expr: sum(rate(tonedown_rewrites_total{outcome=~"expired|timeout"}[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Flagged posts get no suggestion for lack of time.
          action: Add Triton replicas, then rewrite workers. TONEDOWN_STRATEGIES=edit costs less.
      - alert: TonedownRedisDown
        expr: tonedown_service_up{service="redis"} == 0
        for: 10m
        labels: { severity: info }
        annotations:
          summary: Redis is down or full, so repeated texts are scored again, and behaviour is not checked.
          action: Run `tonedown doctor`. Give Redis a maxmemory and the policy allkeys-lru.
      - alert: TonedownPolicyBroken
        expr: tonedown_policy_broken == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The policy file is broken. The last good one is in use, and a new worker would not start.
          action: The log names the key that is wrong. Fix the file; no restart is needed.
      - alert: TonedownApiRefusing
        expr: sum by (status) (rate(tonedown_api_requests_total{status=~"429|5.."}[5m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The HTTP API keeps answering {{ $labels.status }}.
          action: For 429, add Triton replicas. For 503, run `tonedown doctor`. For 500, read the API's log.
      - alert: TonedownUrgentPostWaiting
        expr: max(tonedown_desk_oldest_waiting_seconds{urgent="true"}) > 3600
        labels: { severity: warning }
        annotations:
          summary: A post about self-harm, a threat or personal information has waited an hour for a moderator.
          action: Have a moderator open the desk. It is at the top of the queue.
      - alert: TonedownWebhookFailing
        expr: max(tonedown_webhook_failing) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The webhook refuses outcomes or does not answer, so the site does not learn of rulings.
          action: Run `tonedown doctor` beside the desk for the cause. The outcomes are kept, and are sent by themselves.
      - alert: TonedownDatabaseDown
        expr: tonedown_service_up{service="database"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The desk cannot use its database, so moderators cannot work and no outcome is sent.
          action: The desk's /readyz has the cause. It catches up from Kafka by itself.
