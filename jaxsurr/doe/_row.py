"""A run's values, as a simulator gets them."""

from typing import Any

from jaxsurr import data


class Row(dict[Any, Any]):
    """A column such as `maf [kg/h]` is also found as `maf`, as it is everywhere else."""

    def __missing__(self, name: Any) -> Any:
        keys = [key for key in self if data.split_unit(key)[0] == name]
        if len(keys) != 1 or not data.bracketed_unit(str(keys[0])):
            raise KeyError(name)
        return self[keys[0]]

    def __contains__(self, name: object) -> bool:
        return self.get(name, self) is not self

    def get(self, name: Any, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default
