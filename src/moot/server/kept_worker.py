"""A server's worker, which is started again whatever ends it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from moot.council.served import ServedCouncil

_RESTART_SECONDS = 3


class KeptWorker:
    def __init__(self, council: ServedCouncil, tell: Callable[[str], None]) -> None:
        self.stopping = threading.Event()
        """Set it to have the worker take nothing new, ahead of the end of the `with`."""
        self._tell = tell
        self._worker = council.worker(on_progress=lambda news: tell(news.message))
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        """Waits for the launch, which would otherwise hold up the first requests."""
        self._worker.start()
        self._keeper.start()
        self._worker.launched.wait()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        with suppress(Exception):  # The keeper tells of it. On this thread a signal can hurry it.
            self._worker.stop()
        self._keeper.join()

    def _keep(self) -> None:
        while True:
            while self._worker.running and not self.stopping.wait(_RESTART_SECONDS):
                continue
            try:
                self._worker.stop()
            except Exception as error:
                self._tell(f"The worker stopped: {error}")
            if self.stopping.wait(_RESTART_SECONDS):
                return
            self._worker.start()
