"""Sharing a machine's GPUs between the tasks of its dask workers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from threading import Lock
from typing import Any

lazy from distributed import get_client, get_worker

lazy from napari_ltms.devices import available_devices, find_fault

_taken_slots: set[int] = set()
_lock = Lock()


@contextmanager
def worker_device(wanted: str) -> Iterator[str]:
    """The device for a task on a worker. Each task thread of the machine gets the next GPU."""
    gpus = [device for device in available_devices() if device.startswith("cuda")]
    if wanted.lower() not in ("auto", "cuda") or len(gpus) < 2:
        yield wanted
        return
    first = _threads_before(get_worker().address, get_client().scheduler_info()["workers"])
    with _lock:
        slot = next(slot for slot in count(first) if slot not in _taken_slots)
        _taken_slots.add(slot)
    try:
        start = slot % len(gpus)
        yield next((gpu for gpu in gpus[start:] + gpus[:start] if not find_fault(gpu)), wanted)
    finally:
        _taken_slots.remove(slot)


def _threads_before(address: str, workers: Mapping[str, Any]) -> int:
    """How many task threads the machine has in workers whose addresses sort before this one."""
    host = workers[address]["host"]
    earlier = [worker for other, worker in workers.items() if other < address]
    return sum(worker["nthreads"] for worker in earlier if worker["host"] == host)
