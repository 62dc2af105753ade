"""A process that does the work, so that a crash costs one program and not the whole run."""

import multiprocessing
import warnings
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import TypeVar

import torch

Argument = TypeVar("Argument")
Result = TypeVar("Result")


class Worker:
    def __init__(self) -> None:
        self._pool = _start()

    def call(self, function: Callable[[Argument], Result], argument: Argument) -> Result | None:
        """The result, or `None` if the process died."""
        try:
            return self._pool.submit(function, argument).result()
        except BrokenProcessPool:
            self._pool = _start()
            return None


def _start() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)


def _prepare() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
