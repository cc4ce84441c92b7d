"""libpmix through cffi, and its info arrays as Python values.

The declarations are part of the ABI that libpmix 4, 5 and 6 share, so nothing is compiled, and the
package uses whichever libpmix the process's MPI library has loaded.
"""

import functools
from typing import Any, Sequence, Union

from ._errors import Unreachable

Value = Union[bool, str, "Attributes"]
Attributes = Sequence[tuple[str, Value]]
Answer = dict[str, str]

_DECLARATIONS = """
typedef struct { char nspace[256]; uint32_t rank; } pmix_proc_t;
typedef struct { uint16_t type; size_t size; void *array; } pmix_data_array_t;
typedef struct {
    uint16_t type;
    union {
        bool flag; char *string; uint32_t uint32; uint64_t uint64; pmix_data_array_t *darray;
        void *largest[3];
    } data;
} pmix_value_t;
typedef struct { char key[512]; uint32_t flags; pmix_value_t value; } pmix_info_t;
typedef struct { char **keys; pmix_info_t *qualifiers; size_t nqual; } pmix_query_t;

typedef void (*pmix_info_cbfunc_t)(int, pmix_info_t *, size_t, void *, void (*)(void *), void *);
typedef void (*pmix_notification_fn_t)(
    size_t, int, const pmix_proc_t *, pmix_info_t *, size_t, pmix_info_t *, size_t,
    void (*)(int, pmix_info_t *, size_t, void *, void *, void *), void *);

int PMIx_Initialized(void);
int PMIx_Init(pmix_proc_t *, pmix_info_t *, size_t);
int PMIx_tool_init(pmix_proc_t *, pmix_info_t *, size_t);
int PMIx_Finalize(const pmix_info_t *, size_t);
int PMIx_Allocation_request_nb(uint8_t, pmix_info_t *, size_t, pmix_info_cbfunc_t, void *);
int PMIx_Query_info_nb(pmix_query_t *, size_t, pmix_info_cbfunc_t, void *);
int PMIx_Register_event_handler(
    int *, size_t, pmix_info_t *, size_t, pmix_notification_fn_t, void *, void *);
int PMIx_Deregister_event_handler(size_t, void *, void *);
const char *PMIx_Error_string(int);
"""

_BOOL, _STRING, _UINT32, _UINT64, _INFO, _DATA_ARRAY = 1, 3, 14, 15, 24, 39
_REQUIRED = 1
_LONGEST_KEY = 511


@functools.cache
def load() -> tuple[Any, Any]:
    """Returns cffi's interface and the library. Programs that only use an Executor never ask."""
    import cffi

    ffi: Any = cffi.FFI()
    ffi.cdef(_DECLARATIONS)
    try:
        ffi.dlopen("libpmix.so.2", ffi.RTLD_NOW | ffi.RTLD_GLOBAL | ffi.RTLD_NODELETE)
    except OSError as error:
        raise Unreachable(f"libpmix is not installed: {error}") from None
    # Looking symbols up in the whole process lets a preloaded library replace them, as for C.
    return ffi, ffi.dlopen(None)


class InfoArray:
    """A pmix_info_t array that owns all that it points to."""

    def __init__(self, attributes: Attributes, required: bool = False) -> None:
        self._ffi = load()[0]
        self._owned: list[object] = []
        self._flags = _REQUIRED if required else 0
        self.size = len(attributes)
        self.pointer = self._array(attributes) if attributes else self._ffi.NULL

    def new(self, declaration: str, initial: object) -> Any:
        """C memory that lasts as long as the array."""
        self._owned.append(memory := self._ffi.new(declaration, initial))
        return memory

    def _array(self, attributes: Attributes) -> Any:
        array = self.new("pmix_info_t[]", len(attributes))
        for info, (key, value) in zip(array, attributes):
            if len(name := c_string(key)) > _LONGEST_KEY:
                raise ValueError(f"a PMIx key has at most {_LONGEST_KEY} bytes")
            info.key, info.flags = name, self._flags
            self._store(info.value, value)
        return array

    def _store(self, target: Any, value: Value) -> None:
        if isinstance(value, bool):
            target.type, target.data.flag = _BOOL, value
        elif isinstance(value, str):
            target.type, target.data.string = _STRING, self.new("char[]", c_string(value))
        else:
            target.type = _DATA_ARRAY
            target.data.darray = self.new("pmix_data_array_t *",
                                          (_INFO, len(value), self._array(value)))


def c_string(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"embedded null character in {text!r}")
    return text.encode(errors="surrogateescape")


def read(infos: Any, size: int) -> Answer:
    """The strings, flags and counts of an array, as text. Nested arrays are flattened."""
    ffi = load()[0]
    answer: Answer = {}
    for info in infos[0:size] if infos else ():
        key, kind, data = ffi.string(info.key).decode(), info.value.type, info.value.data
        if kind == _STRING and data.string:
            answer[key] = ffi.string(data.string).decode(errors="surrogateescape")
        elif kind == _BOOL:
            answer[key] = str(data.flag)
        elif kind in (_UINT32, _UINT64):
            answer[key] = str(data.uint32 if kind == _UINT32 else data.uint64)
        elif kind == _DATA_ARRAY and data.darray and data.darray.type == _INFO:
            answer = read(ffi.cast("pmix_info_t *", data.darray.array), data.darray.size) | answer
    return answer
