"""Several models saved as one record."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from jaxsurr._surrogate import Arrays, Record, SavedParts, Surrogate, kind_named


def joint_record(models: Iterable[Surrogate], **further_metadata: Any) -> Record:
    each = []
    parts: dict[str, Arrays] = defaultdict(dict)
    for number, model in enumerate(models):
        metadata, own_parts = model.to_record()
        each.append({"kind": model.kind, **metadata})
        for part, arrays in own_parts.items():
            parts[part] |= {f"{number}_{name}": array for name, array in arrays.items()}
    return Record({"models": each, **further_metadata}, parts)


def models_in(metadata: dict[str, Any], parts: SavedParts) -> list[Any]:
    """The models of a `joint_record`, in order."""
    read = cache(parts.read)
    read_later = cache(lambda part: cache(parts.read_later(part)))
    models = []
    for number, each in enumerate(metadata["models"]):
        kind = kind_named(each.get("kind", "response"))  # format version 2 had no other
        models.append(kind.from_record(each, _PartsOfOne(number, read, read_later)))
    return models


@dataclass(frozen=True)
class _PartsOfOne:
    """The models share each part, with a model's number before the names of its arrays."""

    number: int
    read_shared: Callable[[str], Arrays]
    read_shared_later: Callable[[str], Callable[[], Arrays]]

    def read(self, part: str) -> Arrays:
        return self._own(self.read_shared(part))

    def read_later(self, part: str) -> Callable[[], Arrays]:
        read = self.read_shared_later(part)
        return lambda: self._own(read())

    def _own(self, arrays: Arrays) -> Arrays:
        prefix = f"{self.number}_"
        return {
            k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)
        }
