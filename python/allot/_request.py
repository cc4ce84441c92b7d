"""The keywords of the package's calls, and the PMIx attributes that they stand for.

client.json has the attribute of each keyword, and the classes here give it a type.
The server reads every number from text and checks it, so values are passed on as they are.
"""

import dataclasses
import functools
import inspect
import json
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Callable, Concatenate, ParamSpec, TypeVar

from ._key import with_key_in
from ._pmix import Attributes, Value, c_string
from ._table import OPTIONS

Count = int | str
Size = float | str
Duration = float | str | timedelta
Hosts = str | Sequence[str]

P = ParamSpec("P")
K = TypeVar("K")
S = TypeVar("S")
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class _Slot:
    cores: Count | None = None
    gpus: float | str | None = None
    memory: Size | None = None
    storage: Size | None = None
    storage_on: str | None = None
    nics: int | None = None
    resources: Mapping[str, int | str] | None = None
    gpu_requires: str | None = None
    label: str | None = None


@dataclass(frozen=True, kw_only=True)
class Shape(_Slot):
    """Slots of one shape, for a request that has several."""

    slots: Count = 1


@dataclass(frozen=True, kw_only=True)
class _Resources(_Slot):
    nodes: Count | None = None
    slots: Count | None = None
    shapes: Sequence[Shape] | None = None
    jobspec: str | os.PathLike[str] | Mapping[str, object] | None = None
    cpus: int | None = None
    cpu_list: str | None = None
    hosts: Hosts | None = None
    exclude: Hosts | None = None
    requires: str | None = None
    exclusive: bool | None = None
    hwthreads: bool | None = None
    within: str | None = None
    spread: str | None = None
    near: str | None = None
    fabric: str | None = None
    time: Duration | None = None
    queue: str | None = None
    priority: int | None = None
    key_file: str | os.PathLike[str] | None = None
    preemptible: bool | None = None
    elastic: bool | None = None
    begin: datetime | str | None = None
    after: str | Sequence[int] | Sequence[Future[Any]] | None = None
    timeout: Duration | None = None
    immediate: bool | None = None
    attributes: Mapping[str, object] | None = None


@dataclass(frozen=True, kw_only=True)
class Request(_Resources):
    """The keywords of `allocate`, `extend` and `explain`."""

    warn: Duration | None = None
    ephemeral: bool | None = None
    name: str | None = None


@dataclass(frozen=True, kw_only=True)
class TaskRequest(_Resources):
    """The keywords that say what a task of an Executor needs."""

    ranks: int | None = None
    launcher: str | None = None
    reuse: bool | None = None
    name: str | None = None
    retries: int | None = None
    output: str | os.PathLike[str] | None = None


@dataclass(frozen=True, kw_only=True)
class ExecutorOptions(TaskRequest):
    server: str | os.PathLike[str] | None = None
    max_waiting: int = 1000
    journal: str | os.PathLike[str] | None = None
    initializer: Callable[..., object] | None = None
    initargs: Sequence[object] = ()


@dataclass(frozen=True, kw_only=True)
class Part:
    """The keywords of `release` and `reacquire`."""

    nodes: int | None = None
    hosts: Hosts | None = None
    slots: int | None = None
    label: str | None = None
    cpus: int | None = None
    cpu_list: str | None = None
    lend: Duration | None = None
    timeout: Duration | None = None
    immediate: bool | None = None
    attributes: Mapping[str, object] | None = None


def attributes_of(keywords: Shape | Request | TaskRequest | Part) -> Attributes:
    """With the key in `key_file`, if that is given and they need it."""
    given = given_in(keywords)
    attributes = [attribute for name, value in given.items() if name in OPTIONS
                  for attribute in _attributes_for(OPTIONS[name], value)]
    return with_key_in(given["key_file"], attributes) if "key_file" in given else attributes


def _attributes_for(option: dict[str, Any], value: Any) -> Attributes:
    match option.get("reads"):
        case "shapes":
            return [(option["key"], attributes_of(shape)) for shape in value]
        case "attributes":
            return [(key, _value(each)) for key, each in value.items()]
        case "amounts":
            return [(option["key"], _value(f"{kind}={amount}")) for kind, amount in value.items()]
        case "key_file":
            return []
        case "jobspec" if isinstance(value, os.PathLike):
            value = Path(value).read_text(encoding="utf-8-sig")
    return [(option["key"], _value(value))]


def given_in(keywords: object) -> dict[str, Any]:
    return {name: value for name, value in vars(keywords).items() if value is not None}


def _value(value: object) -> Value:
    match value:
        case bool():
            return value
        case str():
            return c_string(value).decode()
        case timedelta():
            return str(value.total_seconds())
        case datetime():
            return f"@{value.timestamp()}"
        case Mapping():
            return json.dumps(value)
        case list() | tuple() | set() | frozenset():
            return _value(",".join(map(str, value)))
    return str(value)


def takes(keywords: Callable[P, K]) -> Callable[[Callable[[K], T]], Callable[P, T]]:
    """Gives a function of one dataclass that class's keywords, for callers and type checkers."""

    def decorate(function: Callable[[K], T]) -> Callable[P, T]:
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            return function(keywords(*args, **kwargs))

        _describe(call, function, keywords)
        return call

    return decorate


def method_takes(
    keywords: Callable[P, K],
) -> Callable[[Callable[[S, K], T]], Callable[Concatenate[S, P], T]]:
    """`takes`, for a method."""

    def decorate(method: Callable[[S, K], T]) -> Callable[Concatenate[S, P], T]:
        def call(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return method(self, keywords(*args, **kwargs))

        _describe(call, method, keywords)
        return call

    return decorate


def _describe(call: Any, function: Any, keywords: Any) -> None:
    """Makes help() and editors list the keywords."""
    functools.update_wrapper(call, function)
    signature = inspect.signature(function)
    call.__signature__ = signature.replace(parameters=[
        *list(signature.parameters.values())[:-1],
        *(inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
          for field in dataclasses.fields(keywords))])
