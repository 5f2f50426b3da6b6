"""What a kind of job is: a few steps, each of which reads the job and writes to the ledger."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Connection

from moot.errors import MootError
from moot.inputs.secrets import mask
from moot.jobs import store
from moot.ledger.database import Database, OutageError
from moot.models.endpoints import Endpoints
from moot.records.jobs import Job
from moot.records.text import clean, one_line
from moot.runtime import in_daemon_thread
from moot.settings.schema import Settings
from moot.settings.seating import Seating

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    settings: Settings
    seating: Seating
    endpoints: Endpoints
    database: Database
    tell: Callable[[str], None] = lambda notice: None

    async def read(self, query: Callable[[Connection], T]) -> T:
        def run() -> T:
            with self.database.reading() as connection:
                return query(connection)

        return await in_daemon_thread(lambda: self.database.patiently(run))

    async def write(self, change: Callable[[Connection], T]) -> T:
        def run() -> T:
            with self.database.writing() as connection:
                return change(connection)

        return await in_daemon_thread(lambda: self.database.patiently(run))


Step = Callable[[Context, Job], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Kind:
    name: str
    """That of its jobs' `queue`."""
    steps: Sequence[Step]
    """They run on Moot's loop, and the last calls `store.complete`. One that is cut off runs again.
    Whatever a later step needs goes on the job, through `store.change`."""
    at_once: int
    """For each worker."""
    most_attempts: int = 1
    worth_retrying: Callable[[Exception], bool] = lambda error: True
    grace_seconds: int = 3
    """How long a step may go on once its worker is told to stop."""

    async def take(self, step: Step, context: Context, job: Job) -> None:
        """Take one step. If it fails, the reason goes on the job and the attempt is over."""
        try:
            await step(context, job)
        except OutageError:  # No fault of the job's, so a worker begins it again.
            raise
        except Exception as error:
            said = str(error) if isinstance(error, MootError) else f"Unexpected {error!r}."
            reason = one_line(mask(clean(said), context.endpoints.keys)[0], 500)
            most = self.most_attempts if self.worth_retrying(error) else 1
            await context.write(lambda c: store.fail(c, job, reason, most_attempts=most))
