from ._learner import Polynomial as Polynomial
