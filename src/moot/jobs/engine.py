"""All that touches DBOS. It is given ids and numbers, so `forget` need not reach its tables."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from secrets import token_hex

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

from moot.errors import LedgerError
from moot.jobs import heartbeat, store
from moot.jobs.kind import Context, Kind, Step
from moot.records.jobs import Job
from moot.runtime import submit

_VERSION = "moot-1"
"""DBOS runs only the jobs of its own version, which by default changes with any edit."""
_LIVE = ("ENQUEUED", "PENDING", "DELAYED")
_POLL_SECONDS = 0.5
_LEAST_ATTEMPTS = 3
_CONNECTIONS = 6

_running: list["Engine"] = []
"""DBOS allows one to a process."""


class _Abandoned(BaseException):
    """Ends a step's thread. DBOS records only an `Exception`, so the step stays to be done."""


class Engine:
    def __init__(self, context: Context, kinds: Mapping[str, Kind]) -> None:
        self.id = token_hex(8)
        self._context = context
        self._kinds = kinds
        self._abandon = threading.Event()

    def start(self) -> None:
        _running[:] = [self]
        database = self._context.database
        DBOS(
            config={
                "name": "moot",
                "system_database_url": database.engine.url.render_as_string(hide_password=False),
                "serializer": DBOSPortableJSONSerializer(),
                "application_version": _VERSION,
                "executor_id": self.id,
                "enable_otlp": False,
                "log_level": "CRITICAL",
                "sys_db_pool_size": _CONNECTIONS,
                "use_listen_notify": False,  # For messages, which jobs do not send.
            }
        )
        DBOS.listen_queues(list(self._kinds))
        with database.explained("run jobs in"):
            DBOS.launch()
            self._queues = {
                name: DBOS.register_queue(
                    name, worker_concurrency=kind.at_once, polling_interval_sec=_POLL_SECONDS
                )
                for name, kind in self._kinds.items()
            }

    def stop(self, grace_seconds: int) -> None:
        """Take nothing new, and leave whatever outlasts the grace to another worker."""
        timer = threading.Timer(grace_seconds, self._abandon.set)
        timer.daemon = True
        timer.start()
        try:
            DBOS.destroy(workflow_completion_timeout_sec=grace_seconds and grace_seconds + 1)
        finally:
            timer.cancel()
            self._abandon.set()

    def hand_over(self, due: Sequence[Job]) -> None:
        """Give DBOS these attempts. Their ids make it harmless for every worker to do so."""
        if not due:
            return
        ids = [f"{job.id}-{job.attempts}" for job in due]
        with self._context.database.explained("run jobs in"):
            listed = DBOS.list_workflows(workflow_ids=ids, load_input=False, load_output=False)
            known = {workflow.workflow_id: workflow for workflow in listed}
            for job, workflow_id in zip(due, ids, strict=True):
                if workflow_id not in known:
                    with SetWorkflowID(workflow_id):
                        self._queues[job.queue].enqueue(_attempt, job.id, job.queue, job.attempts)
                    DBOS.wake_queue(job.queue)
                elif known[workflow_id].status not in _LIVE:
                    self._begin_again(job)
            # Read after the list, so that a worker that has only just begun is not taken for dead.
            with self._context.database.reading() as connection:
                alive = {self.id, *heartbeat.alive(connection)}
            owners = {w.executor_id for w in listed if w.status == "PENDING" and w.executor_id}
            if dead := sorted(owners - alive):
                DBOS.recover_workflows(dead)

    def attempt(self, job: Job) -> None:
        for step in self._kinds[job.queue].steps:
            DBOS.run_step({"name": step.__name__}, self._guarded(step, job))

    def _guarded(self, step: Step, job: Job) -> Callable[[], None]:
        def run() -> None:
            future = submit(self._take(step, job))
            while not wait([future], 0.1).done:
                if self._abandon.is_set():
                    future.cancel()
                    raise _Abandoned
            if future.exception():  # DBOS would store its text.
                raise LedgerError(f"Job {job.id} could not use the ledger.")

        return run

    async def _take(self, step: Step, attempt: Job) -> None:
        context = self._context
        if job := await context.read(lambda c: store.current(c, attempt)):
            if job.status == "pending":
                await context.write(lambda c: store.change(c, attempt, status="running"))
            await self._kinds[job.queue].take(step, context, job)

    def _begin_again(self, job: Job) -> None:
        """The workflow ended and its job may not have, as when an upgrade changed the steps."""
        most = max(_LEAST_ATTEMPTS, self._kinds[job.queue].most_attempts)
        with self._context.database.writing() as connection:
            store.fail(connection, job, "Its worker could not finish it.", most_attempts=most)


@DBOS.workflow(name="moot.attempt")
def _attempt(job_id: str, kind: str, attempts: int) -> None:
    _running[0].attempt(Job(id=job_id, kind=kind, attempts=attempts))
