"""BLAS and LAPACK round differently on different numbers of threads, so they are held to one."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any, cast


def one_thread() -> AbstractContextManager[Any]:
    return cast(AbstractContextManager[Any], _libraries().limit(limits=1, user_api="blas"))


@cache
def _libraries() -> Any:
    """Finding them takes milliseconds. scipy brings its own, which must be loaded by then."""
    from threadpoolctl import ThreadpoolController

    import_module("scipy.linalg")
    return ThreadpoolController()
