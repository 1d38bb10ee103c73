import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsurr as js
from tests.tables import fitted, table

ROOT = Path(__file__).parents[1]
PAGES = [
    str(page.relative_to(ROOT))
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]


def run(code, cwd=None):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_every_public_name_resolves():
    assert all(callable(getattr(js, name)) for name in dir(js))
    assert issubclass(js.InputError, ValueError)
    with pytest.raises(AttributeError, match="nonsense"):
        _ = js.nonsense


def test_the_manual_lists_every_public_name_and_its_links_lead_somewhere():
    listed = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in dir(js) if not re.search(rf"`{name}\b", listed)] == []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            content = (page.parent / (file or page.name)).read_bytes().lower().replace(b" ", b"-")
            content = content.translate(None, b"',")  # an anchor drops its heading's punctuation
            assert not anchor or f"#-{anchor}\n".encode() in content, (page.name, anchor)


def test_the_command_line_starts_without_heavy_imports():
    code = "import sys, jaxsurr.cli; print({'jax', 'numpy', 'pandas'} & set(sys.modules))"
    assert run(code) == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's")
def test_commands_keep_compiled_programs_and_manage_without_them(tmp_path):
    def predicted():
        settings = {"XDG_CACHE_HOME": str(tmp_path), "JAX_ENABLE_COMPILATION_CACHE": "true"}
        command = [sys.executable, "-m", "jaxsurr", "predict", "m", "t.csv"]
        done = subprocess.run(command, capture_output=True, cwd=tmp_path, env=os.environ | settings)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    js.save(fitted("polynomial"), tmp_path / "m")
    table().to_csv(tmp_path / "t.csv")
    first, kept = predicted(), list(tmp_path.glob("jaxsurr/*/*-cache"))
    assert len(kept) > 1
    kept[0].write_bytes(kept[0].read_bytes()[:100])
    assert predicted() == first


def test_no_global_jax_setting_changes():
    code = """
import jax, numpy as np
before = dict(jax.config.values)
import jaxsurr as js
x = np.linspace(0, 1, 20)
js.fit({"x": x, "y": x**2}, response="y", inputs="all", model="matern52").predict(x[:, None])
print([name for name, value in before.items() if jax.config.values[name] != value])
"""
    assert run(code) == "[]"


@pytest.mark.parametrize("page", PAGES)
def test_examples_in_the_docs_run(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert run("\n".join(blocks), cwd=tmp_path)
