"""scikit-learn's checks of data, made safe for threads.

They swap the process's warning filters while they run, so two at once leave a filter behind.
"""

import threading
from collections.abc import Callable
from typing import Any

from sklearn.utils import validation

_LOCK = threading.RLock()


def _one_at_a_time(check: Callable[..., Any]) -> Callable[..., Any]:
    def locked(*args: Any, **kwargs: Any) -> Any:
        with _LOCK:
            return check(*args, **kwargs)

    return locked


check_array = _one_at_a_time(validation.check_array)
column_or_1d = _one_at_a_time(validation.column_or_1d)
validate_data = _one_at_a_time(validation.validate_data)
