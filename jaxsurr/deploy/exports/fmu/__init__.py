"""Functional Mock-up Units for co-simulation, of FMI 2.0 and 3.0."""

from jaxsurr.deploy.exports.fmu._archive import Interface, Unit

__all__ = ["Interface", "Unit"]
