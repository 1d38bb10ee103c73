"""Which part of a field model goes to which format."""

from pathlib import Path

from jaxsurr._errors import InputError
from jaxsurr.deploy.exports._native import export_native
from jaxsurr.deploy.exports._options import Options
from jaxsurr.deploy.exports._result import Export
from jaxsurr.deploy.exports.field._forces import Forces
from jaxsurr.deploy.exports.field._onnx import export_field_onnx, export_loads_onnx
from jaxsurr.field import FieldModel, Loads


def export_field(model: FieldModel | Loads, path: Path, options: Options) -> Export:
    if path.suffix.lower() == ".onnx":
        if isinstance(model, Loads):
            return export_loads_onnx(model, path)
        return export_field_onnx(model, path)
    try:
        loads = model if isinstance(model, Loads) else model.loads()
    except InputError as error:
        raise InputError(
            f"{path.name} would hold the model's forces, and a .onnx file its field. {error} Such "
            "options go to model.loads(), which can be exported, or to `jaxsurr field force "
            "--export`."
        ) from error
    return export_native(Forces(loads, options.language), path, options)
