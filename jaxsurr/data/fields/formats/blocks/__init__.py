"""Files of several meshes: VTK multiblock, EnSight, CGNS and Tecplot."""
