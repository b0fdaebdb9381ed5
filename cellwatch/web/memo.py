"""Work that many open browsers would otherwise repeat."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from flask import current_app

Result = TypeVar("Result")

_lock = threading.RLock()  # browsers that ask at once wait for one of them to do the work


def remembered(name: Hashable, version: Any, work: Callable[[], Result]) -> Result:
    """Keeps one result under each name, for as long as it is asked for with the same version."""
    results = current_app.extensions.setdefault("remembered", {})
    with _lock:
        if name not in results or results[name][0] != version:
            results[name] = version, work()
        return results[name][1]
