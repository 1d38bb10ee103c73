"""The RBF models' names and options."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from jaxsurr._errors import InputError
from jaxsurr.response.families import rbf
from jaxsurr.response.families._family import DEGREES, Family, option

if TYPE_CHECKING:
    from jaxsurr.response.fitting import Problem

CENTRES = 100
MOST_CENTRES = 1_000
MOST_INTERPOLATED_ROWS = 5_000


@dataclass(frozen=True)
class RbfFamily(Family):
    names = tuple(
        f"{network}-{kernel}"
        for network in ("rbf", "hrbf")
        for kernel in ("gaussian", "multiquadric", "thinplate")
    )
    title = "RBF"

    centres: int | None = option(
        f"the most centres and polynomial terms together; {CENTRES} by default.",
        limits=(1, MOST_CENTRES),
    )
    width: float | None = option(
        "the kernel's width, as a share of each input's range; by default it is tuned.",
        limits=(1e-6, 1e6),
    )
    interpolate: bool = option("pass through every row. Kriging does so with a noise of 0.", False)
    degree: int | None = option("the degree of an interpolant's polynomial.", limits=DEGREES)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.interpolate and self.centres is not None:
            raise InputError("centres does not apply to an interpolant, which has one at each row.")
        if self.degree is not None and not self.interpolate:
            raise InputError(f"degree does not apply to {self.name} without interpolate=True.")

    @property
    def least_degree(self) -> int:
        if self.degree is not None:
            return int(self.degree)
        if not self.interpolate:
            return 0
        # A thin plate needs linear terms for its equations to have one solution.
        return 2 if self.name.startswith("hrbf") else int(self.name.endswith("thinplate"))

    @property
    def thins_logs(self) -> bool:
        return not self.interpolate

    @property
    def searches_large_matrices(self) -> bool:
        return self.interpolate

    def needs_refitting(self, problem: "Problem") -> bool:
        """Centres picked from the rows flatter them, however many the rows."""
        return not self.interpolate

    def check_size(self, problem: "Problem") -> None:
        if self.interpolate:
            problem.limit_rows(MOST_INTERPOLATED_ROWS, "interpolation")
        super().check_size(problem)

    def learner(self) -> "rbf.Interpolation | rbf.Network":
        network, kernel = self.name.split("-")
        if self.interpolate:
            return rbf.Interpolation(kernel, self.least_degree, self.width)
        return rbf.Network(kernel, network == "hrbf", self.centres or CENTRES, self.width)
