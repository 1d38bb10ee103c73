import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxsurr as js
from jaxsurr import store
from jaxsurr.store import _checkpoint


def write(path, value):
    store.write(path, {"value": value}, {"part": {"a": np.full(3, value)}})


def read(path):
    checkpoint = store.Checkpoint(path)
    return checkpoint.metadata["value"], checkpoint.read("part")["a"].tolist()


def test_arrays_keep_their_type_and_shape(tmp_path):
    arrays = {"a": np.array(0.1), "b": np.empty((0, 3)), "c": np.arange(6).reshape(2, 3).T}
    store.write(tmp_path / "new/m", {}, {"part": arrays})
    for name, values in store.Checkpoint(tmp_path / "new/m").read("part").items():
        np.testing.assert_array_equal(values, arrays[name], strict=True)


def test_replacing_leaves_one_generation_and_the_users_own_files(tmp_path):
    write(tmp_path / "m", 1.0)
    (tmp_path / "m/notes.txt").write_text("mine")
    write(tmp_path / "m", 2.0)
    assert read(tmp_path / "m") == (2.0, [2.0] * 3)
    assert len(list(tmp_path.iterdir())) == 1
    assert len(list((tmp_path / "m").iterdir())) == 3
    assert (tmp_path / "m/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("file", ["m", "m/thesis.txt", "m/jaxsurr.json"])
def test_nothing_else_is_replaced(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("{}")
    with pytest.raises(js.InputError, match="Not replacing"):
        write(tmp_path / "m", 1.0)
    assert (tmp_path / file).read_text() == "{}"


@pytest.mark.parametrize(
    ("owner", "step"), [(_checkpoint, "write_arrays"), (json, "dump"), (Path, "replace")]
)
def test_a_failed_save_leaves_the_old_model(tmp_path, monkeypatch, owner, step):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    write(tmp_path / "m", 1.0)
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, full_disk)
        with pytest.raises(js.InputError, match="No space left"):
            write(tmp_path / "m", 2.0)
    assert read(tmp_path / "m") == (1.0, [1.0] * 3)


@pytest.mark.parametrize("size", [3, 3_000_000])
def test_a_part_can_be_read_after_the_folder_is_gone(tmp_path, size):
    values = np.random.default_rng(0).random(size)
    store.write(tmp_path / "m", {}, {"part": {"a": values}})
    later = store.Checkpoint(tmp_path / "m").read_later("part")
    shutil.rmtree(tmp_path / "m")
    assert np.array_equal(later()["a"], values)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "format version 99.*Upgrade"),
        ({"generation": ".."}, "not a jaxsurr model"),
    ],
)
def test_a_foreign_manifest_is_neither_read_nor_replaced(tmp_path, change, message):
    write(tmp_path / "m", 1.0)
    manifest = tmp_path / "m/jaxsurr.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(js.InputError, match=message):
        read(tmp_path / "m")
    with pytest.raises(js.InputError, match=message):
        write(tmp_path / "m", 2.0)
