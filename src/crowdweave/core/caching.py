"""`cached`: a cached property for figures that take a trip to a cluster."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached(Generic[Value]):  # noqa: N801 (it reads as a decorator)
    """On Python 3.11 `cached_property` has one lock for all instances, so tasks could not share a trip."""

    def __init__(self, build: Callable[[Any], Value]) -> None:
        self.build, self.__doc__ = build, build.__doc__

    def __get__(self, owner: Any, _: type | None = None) -> Value:
        if owner is None:
            return self  # type: ignore[return-value]
        value = vars(owner)[self.build.__name__] = self.build(owner)
        return value
