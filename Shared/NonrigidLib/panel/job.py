"""Runs a task's computation on a worker thread, and everything else on the main thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any

import qt
import slicer

from nonrigid.errors import Cancelled

from ..logic import loadTasks

if TYPE_CHECKING:
    from nonrigid.api.result import Progress


_TURN_SECONDS = 0.02


class Job:
    """Calls `onTurn(job)` as it goes and `onEnd(outcome)` once. `outcome()` stores the result or raises."""

    def __init__(
        self,
        makeTask: Callable[[], Any],
        onTurn: Callable[[Job], None],
        onEnd: Callable[[Callable[[], Any]], None],
    ) -> None:
        self.task: Any = None
        self.progress: Progress | None = None
        self._makeTask, self._onTurn, self._onEnd = makeTask, onTurn, onEnd
        self._cancelled, self._stopped = threading.Event(), threading.Event()
        self._reason = ""
        self._worker = ThreadPoolExecutor(1, "NonrigidRegistration")
        self._pending: Future = self._worker.submit(loadTasks)  # the first import takes about a second
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._turn)
        self._timer.start(0)

    def cancel(self, reason: str = "Cancelled. Nothing was changed.") -> None:
        self._reason = self._reason or reason
        self._cancelled.set()

    def stop(self) -> None:
        self._stopped.set()

    def abandon(self) -> None:
        """Cancel, and end before returning."""
        self.cancel()
        wait([self._pending])
        self._turn()

    def _turn(self) -> None:
        # Slicer's idle event loop keeps the GIL, so the worker runs only while this waits.
        wait([self._pending], _TURN_SECONDS)
        with slicer.util.RenderBlocker():  # or each node that comes or goes redraws every view
            if not self._pending.done():
                self._onTurn(self)
            elif self.task or self._cancelled.is_set() or self._pending.exception():
                self._end()
            else:
                self._begin()

    def _begin(self) -> None:
        try:
            self.task = task = self._makeTask()
        except Exception as error:
            self._pending = Future()
            self._pending.set_exception(error)
        else:
            control = loadTasks().Control(
                None, self._onProgress, self._cancelled.is_set, self._stopped.is_set
            )
            self._pending = self._worker.submit(task.work, control)

    def _onProgress(self, progress: Progress) -> None:
        self.progress = progress

    def _end(self) -> None:
        self._timer.stop()
        self._timer.deleteLater()  # its connection holds this job, and so the images
        self._worker.shutdown(wait=False)
        self._onEnd(self._outcome)
        self.task = self.progress = None

    def _outcome(self) -> Any:
        if self._cancelled.is_set():
            raise Cancelled(self._reason)
        self._pending.result()
        assert self.task
        return self.task.store()
