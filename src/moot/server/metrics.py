"""What this process has done, for Prometheus. No label holds a name or any other user's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from moot.records.base import Record

_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter(
            "moot_requests", "API requests.", ["method", "route", "code"], registry=own
        )
        self.running = Gauge("moot_deliberations_running", "Under way now.", registry=own)
        self.queued = Gauge("moot_deliberations_queued", "Unfinished, anywhere.", registry=own)
        self._held = Counter("moot_deliberations", "Recorded.", ["kind", "status"], registry=own)
        self._seconds = Histogram(
            "moot_deliberation_seconds", "Their length.", ["kind"], registry=own, buckets=_SECONDS
        )
        self._calls = Counter("moot_model_calls", "Calls to models.", registry=own)
        self._cost = Counter("moot_cost_usd", "Their cost, where it is known.", registry=own)
        self._failures = Counter("moot_seat_failures", "Lost seats.", ["kind"], registry=own)

    def count(self, record: Record) -> None:
        self._held.labels(record.kind, record.status).inc()
        self._seconds.labels(record.kind).observe(record.latency_ms / 1000)
        self._calls.inc(record.usage.calls)
        self._cost.inc(record.usage.cost_usd or 0)
        for failure in record.failures:
            self._failures.labels(failure.kind).inc()
