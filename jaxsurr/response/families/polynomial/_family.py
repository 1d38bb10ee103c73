"""The polynomial's name and options."""

from dataclasses import dataclass

from jaxsurr.response.families import polynomial
from jaxsurr.response.families._family import DEGREES, Family, option


@dataclass(frozen=True)
class PolynomialFamily(Family):
    names = ("polynomial",)
    title = "polynomial"
    thins_logs = False  # its degree is chosen on held-out blocks already

    degree: int | None = option("its degree; by default it is cross-validated.", limits=DEGREES)

    @property
    def least_degree(self) -> int:
        return int(self.degree or 0)

    def learner(self) -> "polynomial.Polynomial":
        return polynomial.Polynomial(self.degree)
