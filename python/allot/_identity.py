"""What a journal knows a task by: a digest that is the same in each run of a program."""

import hashlib
import pickle
import sys
import types
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any


class _Digest:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.hash.update(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _is_imported(value: Any) -> bool:
    """Whether a task finds it by its name, as opposed to getting its definition."""
    found: object = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _stand_in_for(value: Any, open_definitions: set[int]) -> object:
    """Pickles have what differs from run to run: line numbers, random ids and the order of sets."""
    match value:
        case set() | frozenset():
            return sorted(identity_of(member, open_definitions) for member in value)
        case Future():
            return "future", value.result()
        case types.ModuleType():
            return value.__name__
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return value.fget, value.fset
        case types.FunctionType() | type():
            name = value.__module__, value.__qualname__
            if id(value) in open_definitions or isinstance(value, type) and _is_imported(value):
                return name
            return name, identity_of(_definition_of(value), open_definitions | {id(value)})
    return None


def _definition_of(value: Any) -> object:
    if isinstance(value, type):
        return value.__bases__, {
            name: member for name, member in vars(value).items()
            if isinstance(member, (types.FunctionType, staticmethod, classmethod, property))
            or not name.startswith("_") and not isinstance(member, types.MemberDescriptorType)}
    if _is_imported(value):
        return value.__code__
    used = {name: value.__globals__[name] for name in _names_in(value.__code__)
            if name in value.__globals__}
    return (value.__code__, value.__defaults__, value.__kwdefaults__, used,
            [cell.cell_contents for cell in value.__closure__ or ()])


def identity_of(value: object, open_definitions: set[int] | None = None) -> str:
    import cloudpickle

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def persistent_id(self, one: object) -> object:
            return _stand_in_for(one, open_definitions or set())

    digest = _Digest()
    Pickler(digest, pickle.HIGHEST_PROTOCOL).dump(value)
    return digest.hash.hexdigest()
