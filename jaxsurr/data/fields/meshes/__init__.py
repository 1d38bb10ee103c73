"""Cells and their corners: surface integrals, outward normals, and mapping between meshes."""
