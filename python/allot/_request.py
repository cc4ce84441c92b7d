"""Turns the keywords of a call into PMIx attributes.

The server reads every number from text and checks it, so values are passed on as they are.
"""

import dataclasses
import functools
import inspect
import json
import os
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Callable, Concatenate, ParamSpec, TypeVar

from ._key import with_key_in
from ._keywords import OPTIONS, Part, Request, Shape, TaskRequest
from ._pmix import Attributes, Value, c_string

P = ParamSpec("P")
K = TypeVar("K")
S = TypeVar("S")
T = TypeVar("T")


def attributes_of(keywords: Shape | Request | TaskRequest | Part) -> Attributes:
    """With the key in `key_file`, if that is given and they need it."""
    given = given_in(keywords)
    attributes = [attribute for name, value in given.items() if name in OPTIONS
                  for attribute in _attributes_for(OPTIONS[name], value)]
    return with_key_in(given["key_file"], attributes) if "key_file" in given else attributes


def _attributes_for(option: Mapping[str, str], value: Any) -> Attributes:
    match option["form"]:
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
