"""The base of the parts of a field model that JAX can trace."""

from typing import Any, ClassVar, Self

import jax


class Traced:
    """A pytree of only those attributes that its prediction reads.

    They may be cached properties, such as a factorisation, which are then computed once in NumPy.
    A copy that JAX rebuilds from the leaves can predict, and do nothing else.
    """

    traced: ClassVar[tuple[str, ...]] = ()  # arrays, or pytrees of them
    static: ClassVar[tuple[str, ...]] = ()  # hashable values that decide what is compiled

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node_class(cls)

    def tree_flatten(self) -> tuple[list[Any], tuple[Any, ...]]:
        children = [getattr(self, name) for name in self.traced]
        return children, tuple(getattr(self, name) for name in self.static)

    @classmethod
    def tree_unflatten(cls, static: tuple[Any, ...], children: list[Any]) -> Self:
        part = object.__new__(cls)
        vars(part).update(zip(cls.traced + cls.static, (*children, *static), strict=True))
        return part
