"""Polynomial terms: a row of indices into (u₁, …, u_d, 1) stands for their product."""

import math
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices

# A term depends on earlier ones if they leave less than this share of its length unexplained.
DEPENDENT = 1e-7


def monomials(
    u: Float[AnyArray, "*points d"], terms: Int[AnyArray, "p degree"], xp: Namespace
) -> Any:
    """(*points, p): the value of each term."""
    factors = xp.concatenate([u, xp.ones((*u.shape[:-1], 1), u.dtype)], axis=-1)
    return xp.prod(factors[..., terms], axis=-1)


def term_count(inputs: int, degree: int) -> int:
    return math.comb(inputs + degree, degree)


def terms_up_to(degree: int, u: Floats) -> Indices:
    """The terms of a full polynomial, lowest degree first, that the points `u` can tell apart.

    A term is dropped if it is a combination of earlier ones on these points, as the square of an
    input with two levels is.
    """
    if not degree:
        return np.empty((1, 0), np.intp)
    every = list(combinations_with_replacement(range(u.shape[1], -1, -1), degree))
    terms = np.array(every, dtype=np.intp).reshape(len(every), degree)
    terms = terms[np.argsort((terms < u.shape[1]).sum(axis=1), kind="stable")]
    # R of a QR factorisation has the same dependent columns. A few rows usually show none.
    for rows in (u[: 2 * len(terms)], u):
        columns = np.asarray(np.linalg.qr(monomials(rows, terms, np), mode="r"))
        least = DEPENDENT * np.linalg.norm(columns, axis=0)
        if len(columns) == len(terms) and (np.abs(columns.diagonal()) > least).all():
            return terms
    kept = []
    for index, column in enumerate(columns.T):
        length = np.linalg.norm(column)
        if length > least[index]:
            kept.append(index)
            later = columns[:, index + 1 :]
            later -= np.outer(column, column @ later / length**2)
    return terms[kept]
