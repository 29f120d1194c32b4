"""What a user gets: a light start, a wheel that works away from the checkout, and docs that run."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NUMERICAL = ("numpy", "numba", "onnxruntime", "cv2", "torch", "PIL", "av")


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)


def command_without(modules, *arguments, first="", **options):
    code = f"import sys; {first}\nsys.modules.update(dict.fromkeys({modules}))\nfrom unmurk.cli import main\n"
    return python(code + "sys.exit(main())", *arguments, **options)


@pytest.mark.parametrize("words", [[], ["enhance"], ["live"], ["evaluate"], ["train", "ccl-net"]])
def test_help_loads_no_numerical_library(words):
    done = command_without(NUMERICAL, *words, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Usage" in done.stdout


@pytest.mark.parametrize(
    ("words", "missing", "extra"),
    [(["train", "natural", "--data", "a", "--out", "b"], "torch", "train"), (["serve"], "fastapi", "web")],
)
def test_a_missing_extra_is_named_in_one_line(words, missing, extra):
    done = command_without((missing,), *words)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"'{extra}' extra" in done.stderr


def test_telemetry_is_off_before_onnx_runtime_loads():
    watch = """
import os, sys
class Watch:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Watch())
import unmurk
unmurk.load()
"""
    clean = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert python(watch, env=clean).stdout.split() == ["1"]


def test_the_wheel_enhances_a_photo_without_extras_or_a_network(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert {"unmurk/py.typed", "unmurk/web/static/index.html"} <= set(wheel.namelist())
    shutil.copy(ROOT / "examples" / "sea-bass.jpg", tmp_path)
    first = "sys.path.insert(0, 'site'); import socket, unmurk; socket.socket.connect = None; print(unmurk.__file__)"
    done = command_without(("torch", "onnx", "cv2"), "enhance", "sea-bass.jpg", first=first, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert str(tmp_path / "site") in done.stdout
    assert (tmp_path / "sea-bass-unmurk.jpg").stat().st_size > 10_000


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples_run(page, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    monkeypatch.chdir(ROOT)
    for example in examples:
        exec(example, {})


def test_links_in_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
