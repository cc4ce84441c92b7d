"""What is known of a task that has ended."""

import dataclasses
import json
from typing import Any


@dataclasses.dataclass(frozen=True)
class TaskRecord:
    """A task's last attempt, as `allot history --json` has it. Times are seconds since 1970."""

    name: str
    command: str
    state: str
    exit_code: int | None
    reason: str
    attempt: int
    nodes: list[str]
    cpus: int
    gpus: int
    slots: list[dict[str, Any]]
    submitted: float
    start: float | None
    end: float
    cpu_seconds: float
    peak_memory_mib: float


def record_in(text: bytes) -> TaskRecord:
    return TaskRecord(**json.loads(text))
