"""Options that several commands share, and turning their text into arguments."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli._console import tell

if TYPE_CHECKING:
    import pandas as pd

    from jaxsurr._types import Mask

# The text of an option, or of each time that it is given.
type Words = str | list[str] | None

TablePath = Annotated[
    Path, Argument(metavar="TABLE", help="Text, a workbook, Parquet, MATLAB or MDF.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Response = Annotated[str, Option(help="The column to predict.")]
Inputs = Annotated[list[str] | None, Option(help="The columns to predict it from: A,B,C, or all.")]
Categorical = Annotated[
    list[str] | None, Option(help="Inputs whose numbers are only codes for levels: A,B.")
]
Groups = Annotated[
    list[str] | None, Option(help="Columns whose equal values are held out together.")
]
Ordered = Annotated[
    bool,
    Option(
        "--ordered/--unordered",
        help="The rows are a log in time order, to be held out in blocks. Only this says so.",
    ),
]
Exclude = Annotated[
    list[str] | None, Option(help="Rows to leave out, as the file numbers them: 7,40-45.")
]
Missing = Annotated[
    list[str] | None, Option(help="Values that mean 'no value': -999,9999, or none.")
]
Sheet = Annotated[str | None, Option(help="A workbook's sheet. The first by default.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, if the file does not show it.")]
Names = Annotated[
    list[str] | None, Option("--names", help="The columns of a table that has no header: A,B,C.")
]
Out = Annotated[Path | None, Option(help="In place of stdout: .csv, .tsv, .xlsx or .parquet.")]
Report = Annotated[Path | None, Option(help="Also write a report: FILE.html.")]
Time = Annotated[str | None, Option(help="The column of times.")]
TimeFormat = Annotated[
    str | None, Option(help="Of times that could be read in two ways: %d/%m/%Y %H:%M:%S.")
]
Units = Annotated[list[str] | None, Option(help="That names do not state: NOx=ppm,t=s.")]
Gap = Annotated[
    float | None, Option(help="For a dynamic model: a longer step in time splits the record.")
]
Steady = Annotated[bool, Option("--steady", help="Take a dynamic model's steady state.")]
Pick = Annotated[str | None, Option(help="One of the responses, if the model has several.")]
Seed = Annotated[int, Option(min=0, help="Decides the folds.")]
Variable = Annotated[
    str | None, Option(help="The field, or channels: u,v. The largest by default.")
]
Dims = Annotated[str | None, Option(help="The axes, if the file does not name them: time,y,x.")]
Blocks = Annotated[
    list[str] | None, Option(help="Of a file with several, those to join: 'body,wheel*'.")
]
Step = Annotated[float | None, Option(help="The time step, if the file has no times.")]


def reading(sheet: str | None, decimal: str | None, columns: Words) -> dict[str, Any]:
    """The options of `read_table`."""
    return {"sheet": 0 if sheet is None else sheet, "decimal": decimal, "names": names(columns)}


def read_field(path: Path, variable: Words, dims: Words, blocks: Words) -> Any:
    """The field in a file, read with the values of --variable, --dims and --blocks."""
    return js.read_field(path, names(variable), dims=names(dims), blocks=names(blocks))


def read(
    path: Path, sheet: str | None, decimal: str | None, columns: Words = None
) -> "pd.DataFrame":
    """The table in a file, read with the values of --sheet, --decimal and --names."""
    return js.read_table(path, **reading(sheet, decimal, columns))


def load(path: Path, *kinds: str) -> Any:
    """A saved model, which must be of one of the kinds "response", "dynamic" and "field".

    Where only a response model will do, a dynamic one gives its steady state.
    """
    model = js.load(path)
    found = model.kind if model.kind in ("field", "dynamic") else "response"
    if found in kinds:
        return model
    if found == "dynamic" and "response" in kinds:
        tell(f"{path} is a dynamic model, so this is about its steady state.")
        return model.steady
    command = "jaxsurr field predict" if found == "field" else "jaxsurr predict"
    raise js.InputError(f"{path} is a {found} model. Use it with `{command}`.")


def load_one(path: Path, response: str | None, *other_kinds: str) -> Any:
    """A saved model of one response: its only one, or the one that --response names."""
    models = load(path, "response", *other_kinds)
    models = models if models.kind == "dynamic" else js.ResponseModels.of(models)
    if response is None and len(models.responses) > 1:
        raise js.InputError(f"{path} has the responses {models.responses}. Choose with --response.")
    return models[response or models.responses[0]]


def refuse(options: dict[str, Any], reason: str) -> None:
    """Raise an InputError if any of these options is given, since it would be ignored."""
    for name in (name for name, value in options.items() if value is not None):
        raise js.InputError(f"--{name.replace('_', '-')} {reason}.")


def write_report(subject: Any, path: Path | None, **options: Any) -> None:
    if path:
        tell(f"Saved {js.write_report(subject, path, **options)}")


def names(text: Words) -> list[str] | None:
    """The names in A,B,C. One with a comma in it goes in double quotes."""
    if text is None:
        return None
    lines = [text] if isinstance(text, str) else text
    rows = (next(csv.reader([line], skipinitialspace=True)) for line in lines)
    return [name.strip() for row in rows for name in row if name.strip()]


def input_names(text: Words) -> list[str] | str | None:
    return "all" if names(text) == ["all"] else names(text)


def missing_values(text: Words) -> list[float] | None:
    """The codes in --missing: [] for "none", and None if it is not given."""
    if (words := names(text)) is None:
        return None
    try:
        return [] if words == ["none"] else list(map(float, words))
    except ValueError:
        raise js.InputError(f"--missing takes numbers or none, not {','.join(words)!r}.") from None


def number_or_name(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def pairs(option: str, text: Words) -> dict[str, str]:
    """The values by name in a=1,b=2. `option` names it in messages."""
    found: dict[str, str] = {}
    for item in names(text) or []:
        name, _, value = map(str.strip, item.rpartition("="))
        if not name or name in found:
            raise js.InputError(f"{option} takes each name once, as name=value; not {item!r}.")
        found[name] = value
    return found


def limits(words: list[str]) -> dict[str, Any]:
    """Limits by name, from words such as maf=90,110.

    An end that is left out is None, and a lone value stays as it is.
    """
    found: dict[str, Any] = {}
    for word in words:
        name, _, text = word.rpartition("=")
        if not name or name in found:
            raise js.InputError(f"Each name's limits come once, as maf=90,110; not {word!r}.")
        ends = [number_or_name(end or None) for end in text.replace(":", ",").split(",")]
        found[name] = ends[0] if len(ends) == 1 else ends
    return found


def excluded(text: Words, table: "pd.DataFrame") -> "Mask":
    """Which of the table's rows are named in a list such as 7,40-45."""
    rows = data.row_numbers(table)
    mask = rows < 0
    for item in names(text) or []:
        first, _, last = item.partition("-")
        if not (first.isdecimal() and (last or first).isdecimal()):
            raise js.InputError(f"--exclude takes row numbers such as 7,40-45, not {item!r}.")
        named = (rows >= int(first)) & (rows <= int(last or first))
        if not named.any():
            raise js.InputError(f"--exclude: the file has no data in row {item}.")
        mask |= named
    return mask
