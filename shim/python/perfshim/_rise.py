"""The greatest rise of the process's heap and anonymous mappings, and the lines that held it."""

import collections
import ctypes
import functools
import linecache
import os
import re
import sysconfig
from typing import Counter, List, NamedTuple, Optional, Sequence, Tuple

from ._library import library

_VISITOR = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.POINTER(ctypes.c_char_p), ctypes.c_int)
_INSTALLED = re.compile(r"/(site|dist)-packages/|/bin/py\.?test$|^<")
_LIBRARIES = tuple(
    folder + os.sep for folder in (sysconfig.get_path("stdlib"), os.path.dirname(__file__))
)

if library is not None:
    library.perfshim_rise_begin.argtypes = [ctypes.c_int64]
    library.perfshim_rise_end.restype = ctypes.c_char_p
    library.perfshim_rise_error.restype = ctypes.c_int64


class Holder(NamedTuple):
    size: int
    frame: str  # "function (file.py:line)", or empty if the stack has no Python frame
    source: str


def begin(limit: Optional[int]) -> None:
    """A small limit has more of the heap sampled, so that its holders can be named."""
    library.perfshim_rise_begin(2**63 - 1 if limit is None else limit)


def end() -> Tuple[int, Optional[str]]:
    """The rise in bytes, and the reason if that is not the whole of it."""
    size = ctypes.c_int64()
    reason = library.perfshim_rise_end(ctypes.byref(size))
    # The library's advice is for `perfshim check`.
    return size.value, reason and reason.decode(errors="replace").partition("; in place of")[0]


def error() -> int:
    """How far the last rise may be from the truth. It is 0 unless the heap is only sampled."""
    return int(library.perfshim_rise_error())


@functools.lru_cache(maxsize=None)
def _is_own(path: bytes, test_file: str) -> bool:
    text = os.fsdecode(path)
    return text == test_file or not (_INSTALLED.search(text) or text.startswith(_LIBRARIES))


def holders(test_file: str) -> List[Holder]:
    """What each line had added at the high of the last rise, most first. A stack goes to its
    innermost frame that is not installed code, or else to its innermost."""
    sizes: Counter[Tuple[bytes, bytes]] = collections.Counter()

    def visit(size: int, frames: Sequence[bytes], count: int) -> None:
        at = next((i for i in range(0, 2 * count, 2) if _is_own(frames[i + 1], test_file)), 0)
        sizes[(frames[at], frames[at + 1]) if count else (b"", b"")] += size

    library.perfshim_rise_holders(_VISITOR(visit))
    return [
        Holder(size, label.decode(errors="replace"), _source(label, path))
        for (label, path), size in sizes.most_common()
        if size > 0
    ]


def _source(label: bytes, path: bytes) -> str:
    line = re.search(rb":(\d+)\)$", label)
    return linecache.getline(os.fsdecode(path), int(line[1])).strip() if line else ""
