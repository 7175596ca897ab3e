"""Chunked work through joblib."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_controller = cache(ThreadpoolController)


def map_chunks(
    function: Callable[..., Result],
    chunks: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    prefer: str = "threads",
) -> Iterator[Result]:
    """Yield `function(*chunk)` in order. `parallel_config` overrides the preferred backend.

    Threads suit large matrix products. Many small NumPy calls fight over the interpreter's lock,
    and need processes.
    """
    # One BLAS thread avoids oversubscription, and makes rounding the same for any `n_jobs`.
    with _controller().limit(limits=1, user_api="blas"):
        parallel = Parallel(n_jobs, prefer=prefer, return_as="generator", max_nbytes=None)
        yield from parallel(delayed(function)(*chunk) for chunk in chunks)


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of `size`, the last one shorter."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
