"""Every metric. No label holds anything that a user wrote."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from tonedown.contract.categories import CATEGORIES, DECISIONS

disable_created_metrics()

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)

WORKER = Gauge("tonedown_worker", "1 for the role that this process runs", ["role"])
VERDICTS = Counter("tonedown_verdicts", "Verdicts delivered", ["decision"])
TRIGGERED = Counter("tonedown_triggered", "Verdicts delivered in which a category triggered", ["category"])
SCORES = Histogram(
    "tonedown_score", "Scores of up to 16 posts a batch", ["label"], buckets=[n / 10 for n in range(1, 11)]
)
REWRITES = Counter("tonedown_rewrites", "Rewrites delivered: `suggested`, or the reason for none", ["outcome"])
DEAD_LETTERS = Counter("tonedown_dead_letters", "Dead letters delivered", ["code"])
PASSED = Counter("tonedown_passed_over", "Records that need no verdict: `tombstone` or `skipped`", ["kind"])
MISSED = Counter("tonedown_missed_records", "Offsets that retention deleted before the group read them", ["topic"])
LAG = Gauge("tonedown_lag_records", "Records not yet finished on this worker's partitions", ["topic"])
OLDEST = Gauge("tonedown_oldest_waiting_seconds", "Age of the oldest record in this worker's hands", ["topic"])
BATCH_SIZE = Histogram("tonedown_batch_records", "Records a batch", ["topic"], buckets=(1, 4, 16, 64, 256, 1024))
STAGE = Histogram("tonedown_stage_seconds", "Time a batch spends in each stage", ["stage"], buckets=_SECONDS)
QUEUED = Histogram("tonedown_queued_seconds", "Time that work waits before it starts", ["queue"], buckets=_SECONDS)
CACHE = Counter("tonedown_cache_lookups", "Cache lookups: `hit` or `miss`", ["kind", "result"])
RETRIES = Counter("tonedown_retries", "Attempts that failed and were made again", ["service"])
SERVICE_UP = Gauge("tonedown_service_up", "Whether the last call to a service worked", ["service"])
POLICY_BROKEN = Gauge("tonedown_policy_broken", "1 while the policy file is broken, and the last good one is in use")
UNKNOWN_CHANNEL = Counter("tonedown_unknown_channel", "Posts in a channel that is not among the policy's")
UNCHECKED = Counter("tonedown_behaviour_unchecked", "Posts whose behaviour was not checked, because Redis failed")
REQUESTS = Counter("tonedown_api_requests", "Answers to POST requests", ["route", "status"])
REQUEST_SECONDS = Histogram("tonedown_api_seconds", "Time to answer a POST request", ["route"], buckets=_SECONDS)
DESK_WAITING = Gauge("tonedown_desk_waiting_posts", "Posts that wait for a moderator", ["urgent"])
DESK_OLDEST = Gauge("tonedown_desk_oldest_waiting_seconds", "Age of the oldest of those", ["urgent"])
DESK_EXPIRED = Counter("tonedown_desk_expired_waiting", "Posts that the desk dropped for their age while they waited")
OUTCOMES = Counter("tonedown_outcomes", "Outcomes confirmed by `kafka` or by the `webhook`", ["to"])
WEBHOOK_WAITING = Gauge("tonedown_webhook_waiting", "Outcomes that the webhook has not confirmed")
WEBHOOK_FAILING = Gauge("tonedown_webhook_failing", "1 while an outcome waits whose last delivery failed")

# A series that starts at zero lets `increase` see its first event.
for _decision in DECISIONS:
    VERDICTS.labels(_decision)
for _category in CATEGORIES:
    TRIGGERED.labels(_category)
for _service in ("kafka", "triton"):
    RETRIES.labels(_service)
