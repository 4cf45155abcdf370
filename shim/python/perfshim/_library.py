"""The preloaded library's functions, through ctypes."""

import os
import warnings
from typing import Any, Dict, List


def _find() -> Any:  # noqa: ANN401
    try:
        import ctypes
    except ImportError:
        if "libperfshim" in os.environ.get("LD_PRELOAD", ""):
            warnings.warn("perfshim's functions do nothing: Python has no ctypes", stacklevel=1)
        return None
    # PyDLL keeps the GIL, which would take longer to give up than any of these calls does.
    found = ctypes.PyDLL(None)
    if not hasattr(found, "perfshim_is_active") or not found.perfshim_is_active():
        return None
    if not hasattr(found, "perfshim_range_start"):
        warnings.warn("perfshim's functions do nothing: its library is too old", stacklevel=1)
        return None
    text = ctypes.c_char_p
    found.perfshim_argument.argtypes = [text, ctypes.c_int64]
    found.perfshim_work.argtypes = [ctypes.c_uint64, ctypes.c_uint64]
    found.perfshim_count.argtypes = [text, text, ctypes.c_int64]
    found.perfshim_latency.argtypes = [text, text, ctypes.c_uint64]
    found.perfshim_range_start.restype = ctypes.c_uint64
    found.perfshim_range_end.argtypes = [ctypes.c_uint64]
    return found


# None unless this process is being profiled.
library = _find()


def encode(name: object) -> bytes:
    """A name as the library takes it. No name is refused, since a program that runs alone must
    also run when it is profiled."""
    text = name if isinstance(name, bytes) else str(name).encode("utf-8", "backslashreplace")
    return text.replace(b"\0", b"\\x00")


def counter_entries() -> List[Dict[str, Any]]:
    """The result of perfshim_list_counters, which the library must have."""
    import ctypes

    texts = ("category", "name", "description")

    class Entry(ctypes.Structure):
        _fields_ = [*((text, ctypes.c_char_p) for text in texts), ("value", ctypes.c_int64)]

    function = library.perfshim_list_counters
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    function.restype = ctypes.c_size_t
    entries = (Entry * function(None, 0))()
    function(entries, len(entries))
    return [
        {
            **{text: getattr(entry, text).decode("utf-8", "backslashreplace") for text in texts},
            "value": entry.value,
        }
        for entry in entries
    ]
