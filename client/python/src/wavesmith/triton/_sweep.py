"""Compiles all of an autotuner's configurations at once, before its first benchmark.

Each has a thread, and as many run as there are cores. A thread that has its key steps aside until
all have theirs, and then one look-up serves them all.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from triton import AsyncCompileMode, knobs
from triton.runtime import _async_compile
from triton.runtime.autotuner import Autotuner

from wavesmith._patches import Patches

from ._service import Entry, Service

# Each holds its IR while it waits.
_MAX_CONFIGURATIONS = 256

_current = threading.local()


def install(patches: Patches, service: Service) -> None:
    prune, bench = Autotuner.prune_configs, Autotuner._bench

    def prune_configs(tuner: Any, *arguments: Any, **keywords: Any) -> Any:
        configs = prune(tuner, *arguments, **keywords)
        tuner._wavesmith_configs = (
            list(configs) if isinstance(configs, list | tuple) else []
        )
        return configs

    def _bench(tuner: Any, /, *arguments: Any, config: Any, **keywords: Any) -> Any:
        configs = vars(tuner).pop("_wavesmith_configs", [])
        is_free = (
            not knobs.runtime.interpret and _async_compile.active_mode.get() is None
        )
        if is_free and len(configs) > 1:
            for start in range(0, len(configs), _MAX_CONFIGURATIONS):
                _compile_all(
                    service,
                    tuner,
                    configs[start:][:_MAX_CONFIGURATIONS],
                    arguments,
                    keywords,
                )
        return bench(tuner, *arguments, config=config, **keywords)

    patches.set(Autotuner, "prune_configs", prune_configs)
    patches.set(Autotuner, "_bench", _bench)


def look_up(key: bytes) -> Entry | None:
    """The entry, if this thread is part of a sweep and its look-up finds one."""
    sweep: _Sweep | None = vars(_current).pop("sweep", None)
    return None if sweep is None else sweep.look_up(key)


def _compile_all(
    service: Service,
    tuner: Any,
    configs: list[Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> None:
    """One that fails here is compiled again for its benchmark, where Triton sees why."""
    sweep, kernels = _Sweep(service), []
    try:
        with AsyncCompileMode(sweep, ignore_errors=True):
            try:
                for config in configs:
                    with contextlib.suppress(Exception):
                        current = keywords | config.all_kwargs()
                        # It may change the specialisation, as by setting a descriptor's block.
                        if config.pre_hook:
                            config.pre_hook(tuner.nargs | current)
                        kernels.append(
                            tuner.fn.run(*arguments, **current | {"warmup": True})
                        )
            finally:
                sweep.run()
    finally:
        _async_compile.active_mode.set(None)
        _forget_failures(tuner.fn, kernels)


def _forget_failures(function: Any, kernels: list[Any]) -> None:
    """Triton 3.7 leaves a failed compile in the function's cache, to be raised at every launch."""
    failed = {
        id(it)
        for it in kernels
        if isinstance(it, _async_compile.FutureKernel) and it.kernel is None
    }
    while failed and not hasattr(function, "device_caches"):
        function = function.fn
    for cache, *_ in function.device_caches.values() if failed else ():
        for key in [key for key, kernel in cache.items() if id(kernel) in failed]:
            del cache[key]


class _Sweep:
    """The executor of an `AsyncCompileMode`. Nothing starts before `run`."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._jobs: list[tuple[Callable[[], Any], Future[Any]]] = []
        self._cores = threading.Semaphore(len(os.sched_getaffinity(0)))
        self._arrivals = threading.Semaphore(0)
        self._keys: list[bytes] = []
        self._found: dict[bytes, Entry] = {}
        self._has_looked = threading.Event()
        self._is_abandoned = False

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.append((job, future))
        return future

    def run(self) -> None:
        threads = []
        try:
            while self._jobs:
                job = self._jobs.pop(0)
                thread = threading.Thread(target=self._work, args=job, name="wavesmith")
                try:
                    thread.start()
                except RuntimeError:
                    # The system allows no more threads.
                    self._settle(*job)
                else:
                    threads.append(thread)
            for _ in threads:
                self._arrivals.acquire()
            # In strict mode, each compile raises it for itself.
            with contextlib.suppress(Exception):
                found = self._service.fetch(self._keys) if self._keys else None
                self._found = {entry[0]: entry for entry in found or []}
            self._has_looked.set()
            for thread in threads:
                thread.join()
        finally:
            self._is_abandoned = True
            self._has_looked.set()
            while self._jobs:
                self._settle(*self._jobs.pop())

    def look_up(self, key: bytes) -> Entry | None:
        self._keys.append(key)
        self._cores.release()
        self._arrivals.release()
        self._has_looked.wait()
        self._cores.acquire()
        self._check()
        return self._found.get(key)

    def _work(self, job: Callable[[], Any], future: Future[Any]) -> None:
        _current.sweep = self
        with self._cores:
            self._settle(job, future)
        # It has failed, or Triton's own cache had it.
        if vars(_current).pop("sweep", None):
            self._arrivals.release()

    def _settle(self, job: Callable[[], Any], future: Future[Any]) -> None:
        try:
            self._check()
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    def _check(self) -> None:
        if self._is_abandoned:
            raise InterruptedError("the autotuner was interrupted")
