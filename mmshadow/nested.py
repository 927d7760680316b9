"""Walking a config."""

from collections.abc import Iterator
from typing import Any


def nested_dicts(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from nested_dicts(item)
