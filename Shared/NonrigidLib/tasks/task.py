"""The three phases of a job, which the Logic runs in a row and the panel runs round a worker thread."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nonrigid.api.result import Progress
from nonrigid.parallel import workers

from ..scene import Node


@dataclass(frozen=True)
class Control:
    """The engine's keywords of the same names."""

    threads: int | None = None
    progress: Callable[[Progress], None] | None = None
    cancel: Callable[[], bool] | None = None
    stop: Callable[[], bool] | None = None


class Task(ABC):
    """The constructor reads nodes and `store` writes them, on the main thread. `compute` touches none."""

    inputs: Sequence[Node] = ()  # the panel cancels the task if one of these is deleted

    @abstractmethod
    def compute(self, control: Control) -> None: ...

    @abstractmethod
    def store(self) -> Any: ...

    def work(self, control: Control | None = None) -> None:
        control = control or Control()
        with workers(control.threads, control.cancel):
            self.compute(control)

    def run(self, control: Control | None = None) -> Any:
        self.work(control)
        return self.store()
