"""What a field model says of a body: its shape, and the forces on it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jaxtyping import Float

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._namespace import AnyArray, holds_jax
from jaxsurr._types import Floats
from jaxsurr.field.loads._body import oriented, refuse_absolute, surface_mesh, three_numbers
from jaxsurr.field.loads._integrand import Integrand, mixing
from jaxsurr.field.loads._scales import Reference, scales
from jaxsurr.field.loads._stresses import Shear, Stresses, stresses
from jaxsurr.field.model._loads import Loads
from jaxsurr.field.model._means import MeanMethods

if TYPE_CHECKING:
    import pandas as pd

# `force` and `moment` in a loop reuse their `Loads`, of which so many are kept.
KEPT_LOADS = 4


class SurfaceMethods(MeanMethods):
    @property
    def mapping_errors(self) -> "pd.DataFrame | None":
        """What each case lost on the reference mesh, or None if all shared its cells.

        `gap` is the RMS distance between the two surfaces over √area, `area` the share gained, and
        `field` the worst channel's relative L2 error after mapping there and back.
        """
        if self.mapping is None:
            return None
        at = data.as_table(dict(zip(self.conditions, self.cases.values.T, strict=True)))
        errors = dict(zip(data.MappingError._fields, self.mapping.T, strict=True))
        return data.as_table(errors).set_index(at.set_index(self.conditions).index)

    def points(self, condition: Any) -> Float[np.ndarray, "*n points 3"]:
        """The mesh's points at one condition or several. They move if the cases' shapes differ.

        Raises:
            InputError: if the model has no mesh, or as `predict` does.
        """
        if self.grid.mesh is None:
            raise InputError("The model has no mesh. Fit it to mesh files, or pass mesh.")
        at = self.cases.scaled(self.cases.points(condition))
        points = np.empty((*at.shape[:-1], *self.grid.mesh.points.shape))
        for index in np.ndindex(at.shape[:-1]):
            points[index] = self._mesh_points(at[index])
        return points

    def mesh(self, condition: Any) -> Any:
        """The mean field at one condition as a PyVista dataset, on the cases' own cells.

        Its arrays have the cases' names, with vectors as vectors. It needs the `vtk` extra.
        """
        self.cases.one(condition)
        field = self.labelled(self.predict(condition).reshape(self.grid.shape), at=condition)
        return data.as_pyvista(field.to_dataset(), data.instant(self.grid).dims)

    def force(self, condition: Any, **options: Any) -> Float[AnyArray, "*n 3"]:
        """The force on a surface, ∮(τ - p n) dA with outward normals n and any wall shear τ.

        Args:
            condition: one or several, as for `predict`. Given a JAX array, this is a pure JAX
                function.
            options: those of `loads`, which also gives the uncertainty and the gradient.

        Returns:
            An array (3,) along x, y and z, after any axes of conditions and of time.
        """
        return self._loads_at(condition, options)[..., :3]

    def moment(self, condition: Any, **options: Any) -> Float[AnyArray, "*n 3"]:
        """The moment ∮(r - about) × (τ - p n) dA. It is called like `force`."""
        if options.get("area") is not None and options.get("length") is None:
            raise InputError("A moment's coefficient needs a reference length as well as an area.")
        return self._loads_at(condition, options)[..., 3:]

    def loads(
        self,
        *,
        pressure: str | None = None,
        shear: Shear = None,
        shear_on: str | None = None,
        about: Any = (0, 0, 0),
        outward: Any = None,
        ambient: float | None = None,
        density: Reference | None = None,
        area: Reference | None = None,
        dynamic_pressure: Reference | None = None,
        length: Reference | None = None,
    ) -> Loads:
        """The forces and moments on the surface, as a function of the conditions.

        The last four arguments are numbers in the data's units, text with a unit such as "2 m^2",
        or functions of the conditions such as `lambda at: at["speed"] ** 2 / 2`.

        Args:
            pressure: its channel. By default the only one, or the one that is named as a pressure.
            shear: the wall shear's vector or its components, or False for none. By default a vector
                that is named so.
            shear_on: "wall" if the shear points with the flow, "fluid" if against. It is known
                only for OpenFOAM's `wallShearStress`.
            about: the point that moments are taken about.
            outward: for an open panel, a direction that its outside faces. "file" or "reversed"
                take the faces' winding as it is. By default the outside of the body is found.
            ambient: subtracted from the pressure, which matters only if the surface is open.
                It is then asked for if the pressure is positive everywhere, as an absolute one is.
            density: multiplies a kinematic pressure and shear.
            area: the reference area, to get coefficients.
            dynamic_pressure: including any `density`. A field of Cp needs it only to give forces.
            length: the reference length of the moments' coefficients.

        Returns:
            `Loads`, in N and N·m if the pressure and the positions state their units.

        Raises:
            InputError: if the model has no surface mesh, or a choice is left open.
        """
        if isinstance(self.sqrt_weights, jax.core.Tracer):
            raise InputError("Take field.loads() outside jit, and call the result inside.")
        grid = data.instant(self.grid)
        mesh = surface_mesh(grid)
        stress = stresses(grid, pressure, shear, shear_on)
        surface = oriented(mesh, tuple(outward) if np.ndim(outward) else outward)
        places = self._places(stress, len(mesh))
        weights = np.asarray(surface.weights(mesh.points))
        if ambient is None:
            ambient = 0.0
            if not stress.is_coefficient:
                refuse_absolute(self.blend.values, places[..., 0], weights)
        if not np.isfinite(ambient):
            raise InputError(f"ambient is a pressure, not {ambient!r}.")
        centre = three_numbers("about", about)
        sizes = {"area": area, "dynamic_pressure": dynamic_pressure, "length": length}
        length_unit = next(grid.unit(name) for name in grid.coords if data.axis_of(name))
        integrand = Integrand(
            cases=self.cases,
            regression=self.line or self.blend,
            shape=self.shape,
            body=surface if self.shape else weights,
            places=places,
            ambient=ambient * np.eye(len(stress.channels))[0],
            mixing=mixing(stress, centre),
            scales=scales(self.cases, stress, length_unit, {"density": density, **sizes}),
        )
        return Loads(
            self, integrand, surface, stress.description, stress.is_named, tuple(centre.tolist())
        )

    def _places(self, stress: Stresses, count: int) -> Any:
        """Where the stresses are among the flat cells: (*time, values, stresses)."""
        shape = (*self.grid.shape[: self.grid.transient], count, -1)
        is_known = self.grid.valid.reshape(shape)[..., stress.channels]
        if not is_known.all():
            raise InputError(
                f"{1 - is_known.all(axis=-1).mean():.1%} of the surface is masked, so its "
                "force is not known. Fit to a selection of the cells that leaves them out."
            )
        return (np.cumsum(self.grid.valid) - 1).reshape(shape)[..., stress.channels]

    def _loads_at(self, condition: Any, options: dict[str, Any]) -> AnyArray | Floats:
        key = tuple((k, tuple(np.ravel(v)) if np.ndim(v) else v) for k, v in options.items())
        if key not in self._kept_loads:
            if len(self._kept_loads) == KEPT_LOADS:
                self._kept_loads.clear()
            self._kept_loads[key] = self.loads(**options)
        loads = self._kept_loads[key]
        return loads(condition) if holds_jax(condition) else loads.predict(condition)

    @cached_property
    def _kept_loads(self) -> dict[Any, Loads]:
        return {}
