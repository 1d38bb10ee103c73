"""Savers and readers of one folder at the same time."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import jaxsurr as js
from jaxsurr import store
from jaxsurr.store import _checkpoint


def write(path, value):
    store.write(path, {"value": value}, {name: {"a": np.full(3, value)} for name in "ab"})


def values(checkpoint):
    parts = checkpoint.read("a"), checkpoint.read_later("b")()
    return {checkpoint.metadata["value"], *parts[0]["a"], *parts[1]["a"]}


def once_before(monkeypatch, owner, name, other_work):
    """Lets another process's work happen just before the first call of a function."""
    original = getattr(owner, name)

    def delayed(*args):
        monkeypatch.setattr(owner, name, original)
        other_work()
        return original(*args)

    monkeypatch.setattr(owner, name, delayed)


def assert_tidy(path):
    assert os.listdir(path.parent) == [path.name]
    assert len(os.listdir(path)) == 2


@pytest.mark.parametrize(("step", "found"), [("_held_files", 2), ("_held", 2), ("read_arrays", 1)])
def test_a_save_at_any_step_of_a_load_gives_one_whole_model(tmp_path, monkeypatch, step, found):
    write(tmp_path / "m", 1)
    once_before(monkeypatch, _checkpoint, step, lambda: write(tmp_path / "m", 2))
    assert values(store.Checkpoint(tmp_path / "m")) == {found}


@pytest.mark.parametrize(
    ("is_new", "owner", "step"),
    [
        (True, _checkpoint, "write_arrays"),
        (False, _checkpoint, "write_arrays"),
        (False, _checkpoint.Path, "replace"),
    ],
)
def test_a_save_within_a_save_leaves_the_later_model_alone(
    tmp_path, monkeypatch, is_new, owner, step
):
    if not is_new:
        write(tmp_path / "m", 1)
    once_before(monkeypatch, owner, step, lambda: write(tmp_path / "m", 2))
    write(tmp_path / "m", 3)
    assert values(store.Checkpoint(tmp_path / "m")) == {3}
    assert_tidy(tmp_path / "m")


def test_two_savers_and_a_reader_running_freely(tmp_path):
    path = tmp_path / "m"
    write(path, 0)
    with ThreadPoolExecutor(2) as pool:
        saves = [pool.submit(write, path, value) for value in range(1, 9)]
        while not all(save.done() for save in saves):
            assert len(values(store.Checkpoint(path))) == 1
    assert [save.exception() for save in saves] == [None] * 8
    assert_tidy(path)


@pytest.mark.parametrize("name", ["nox.onnx", "nox.CSV", "wake.nc"])
def test_a_model_is_not_saved_under_the_name_of_another_format(tmp_path, name):
    with pytest.raises(js.InputError, match="a saved model is not"):
        write(tmp_path / name, 1)
    assert not os.listdir(tmp_path)
