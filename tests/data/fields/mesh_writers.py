"""Small EnSight and CGNS files for the tests. VTK writes no CGNS, so its tree is laid out here."""

import h5py
import numpy as np
import pyvista as pv

CGNS_TYPES = {"int8": "C1", "int32": "I4", "float32": "R4", "float64": "R8"}
QUAD_4, HEXA_8 = 7, 17


def pressure(points, time=0.0):
    return 1 + points @ [1.0, 2.0, 3.0] + 10 * time


def box():
    axes = np.linspace(0, 2, 5), np.linspace(0, 1, 4), np.linspace(0, 1, 3)
    return pv.StructuredGrid(*np.meshgrid(*axes, indexing="ij")).cast_to_unstructured_grid()


def with_pressure(mesh, time=0.0):
    mesh = mesh.copy()
    mesh.clear_data()
    mesh.cell_data["p"] = pressure(mesh.cell_centers().points, time)
    return mesh


def write_ensight(folder, times, binary):
    """The parts "fluid" and "wall", as the EnSight Gold format lays them out."""
    volume = box()
    parts = {"fluid": (volume, "hexa8"), "wall": (volume.extract_surface(algorithm=None), "quad4")}

    def write(name, *items):
        with (folder / name).open("wb") as file:
            for item in items:
                values = np.atleast_1d(item)
                is_whole = values.dtype.kind == "i"
                if isinstance(item, str):
                    file.write(item.encode().ljust(80) if binary else f"{item}\n".encode())
                elif binary:
                    file.write(values.astype("<i4" if is_whole else "<f4").tobytes())
                else:
                    np.savetxt(file, values, "%10d" if is_whole else "%12.5e", delimiter="")

    geometry = ["C Binary"] * binary + ["a box", "and its wall", "node id off", "element id off"]
    for number, (name, (mesh, kind)) in enumerate(parts.items(), 1):
        corners = mesh.cast_to_unstructured_grid().cell_connectivity.reshape(mesh.n_cells, -1)
        geometry += ["part", number, name, "coordinates", mesh.n_points, *np.array(mesh.points).T]
        geometry += [kind, mesh.n_cells, corners + 1]
    write("box.geo", *geometry)
    for step, time in enumerate(times):
        values = ["p"]
        for number, (mesh, kind) in enumerate(parts.values(), 1):
            values += ["part", number, kind, np.array(with_pressure(mesh, time)["p"])]
        write(f"p.{step:03}", *values)
    (folder / "box.case").write_text(
        "FORMAT\ntype: ensight gold\n\nGEOMETRY\nmodel: box.geo\n\n"
        "VARIABLE\nscalar per element: 1 p p.***\n\n"
        f"TIME\ntime set: 1\nnumber of steps: {len(times)}\nfilename start number: 0\n"
        f"filename increment: 1\ntime values:\n{'\n'.join(map(str, times))}\n"
    )
    return folder / "box.case"


def _node(parent, name, label, value=None):
    group = parent.create_group(name, track_order=True)
    if isinstance(value, str):
        value = np.frombuffer(value.encode(), np.int8)
    if value is not None:
        value = np.asarray(value)
        group[" data"] = value = value.astype(np.int32) if value.dtype == np.int64 else value
    kind = "MT" if value is None else CGNS_TYPES[value.dtype.name]
    for key, text, size in (("name", name, 33), ("label", label, 33), ("type", kind, 3)):
        group.attrs.create(key, text, dtype=f"S{size}")
    group.attrs["flags"] = np.int32([1])
    return group


def write_cgns(path, times=None, wall=None, location="CellCenter"):
    """One unstructured zone, with a solution for each time.

    Its `wall` is a "section" of elements, or a "boundary" condition as well.
    """
    mesh = box()
    places = mesh.points if location == "Vertex" else mesh.cell_centers().points
    with h5py.File(path, "w", track_order=True) as file:
        root = ("name", "HDF5 MotherNode", 33), ("label", "Root Node of HDF5 File", 33)
        for key, text, size in (*root, ("type", "MT", 3)):
            file.attrs.create(key, text, dtype=f"S{size}")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", np.int8)
        file[" hdf5version"] = np.frombuffer(b"HDF5 Version 1.10.5".ljust(33, b"\0"), np.int8)
        _node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", np.float32([3.4]))
        base = _node(file, "Base", "CGNSBase_t", [3, 3])
        zone = _node(base, "fluid", "Zone_t", [[mesh.n_points], [mesh.n_cells], [0]])
        _node(zone, "ZoneType", "ZoneType_t", "Unstructured")
        grid = _node(zone, "GridCoordinates", "GridCoordinates_t")
        for axis, values in zip("XYZ", mesh.points.T, strict=True):
            _node(grid, f"Coordinate{axis}", "DataArray_t", values)

        def section(name, kind, first, corners):
            elements = _node(zone, name, "Elements_t", [kind, 0])
            _node(elements, "ElementRange", "IndexRange_t", [first, first + len(corners) - 1])
            _node(elements, "ElementConnectivity", "DataArray_t", corners.ravel() + 1)

        section("cells", HEXA_8, 1, mesh.cell_connectivity.reshape(-1, 8))
        if wall:
            skin = mesh.extract_surface(algorithm=None)
            first = mesh.n_cells + 1
            section("wall", QUAD_4, first, skin["vtkOriginalPointIds"][skin.regular_faces])
        if wall == "boundary":
            boundary = _node(_node(zone, "ZoneBC", "ZoneBC_t"), "wall", "BC_t", "BCWall")
            _node(boundary, "FamilyName", "FamilyName_t", "car")
            _node(_node(base, "car", "Family_t"), "FamilyBC", "FamilyBC_t", "BCWall")
            _node(boundary, "GridLocation", "GridLocation_t", "FaceCenter")
            _node(boundary, "PointRange", "IndexRange_t", [[first], [first + skin.n_cells - 1]])
        names = [f"Solution{step}" for step in range(len(times or [0]))]
        for name, time in zip(names, times or [0], strict=True):
            solution = _node(zone, name, "FlowSolution_t")
            _node(solution, "GridLocation", "GridLocation_t", location)
            _node(solution, "Pressure", "DataArray_t", pressure(places, time))
        if times:
            clock = _node(base, "TimeIterValues", "BaseIterativeData_t", [len(times)])
            _node(clock, "TimeValues", "DataArray_t", np.array(times, float))
            pointers = np.frombuffer("".join(n.ljust(32) for n in names).encode(), np.int8)
            steps = _node(zone, "ZoneIterativeData", "ZoneIterativeData_t")
            _node(steps, "FlowSolutionPointers", "DataArray_t", pointers.reshape(-1, 32))
    return path
