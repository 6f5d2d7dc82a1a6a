"""A built wheel with no extras, in a new environment outside the checkout. `make plain` runs it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

from tests import samples
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

IMPORT_ALL = """
import importlib, importlib.resources, pkgutil
assert (importlib.resources.files("leafcast") / "py.typed").is_file()

def load(name):
    if name.endswith("__main__") or name.startswith("coordinator.platforms."):  # it picks its own
        return
    if name in ("leafcast.server", "coordinator.fleet.service"):
        return
    print(name)
    for child in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", [])):
        load(f"{name}.{child.name}")

for name in ("coordinator", "leafcast", "sim"):
    load(name)
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The new environment's folder of programs."""
    home = tmp_path_factory.mktemp("plain")

    def uv(*arguments):
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True, cwd=home)

    uv("build", "--out-dir", "dist", ROOT)  # by way of the source archive, so both are whole
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", *home.glob("dist/*.whl"))
    return sysconfig.get_path("scripts", "venv", {"base": home / "venv"})


@pytest.fixture
def plain(programs, tmp_path, monkeypatch):
    """Runs one of those programs in an empty folder. It must end with `code`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def run(line, *more, code=0):
        name, *words = line.split()
        command = [shutil.which(name, path=programs), *words, *more]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


def test_every_module_but_the_service_loads(plain):
    loaded = plain("python -c", IMPORT_ALL).stdout.split()
    assert {"coordinator.cluster", "leafcast.estimator", "sim.power.weather"} <= set(loaded)


def test_counts_become_a_map_and_a_node(plain):
    samples.field(60).to_csv("counts.csv", index=False)
    plain("leafcast train counts.csv -o model")
    plain("leafcast predict model counts.csv -o found.csv")
    found = pd.read_csv("found.csv")
    assert found["mean"].corr(found["value"]) > 0.5
    plain("leafcast predict model counts.csv -o found.html")
    assert "Bokeh" in Path("found.html").read_text("utf-8")
    plain("leafcast flash model --node leaf-0 --to node")
    assert Path("node/edge/node.mpy").is_file()
    assert Path("node/edge/expert/kernel/viper.py").is_file()


def test_the_demo_runs(plain):
    samples.field(60).to_csv("counts.csv", index=False)
    assert "Held-out SMSE" in plain("leafcast demo --counts counts.csv --no-broker").stdout
    assert Path("demo/report.html").is_file()


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("serve", "serve"),
        ("dask", "train counts.csv -o model --scheduler 127.0.0.1:1"),
        ("solar", "simulate plan.toml -o plan"),
    ],
)
def test_a_command_names_its_extra_before_it_reads_or_writes(plain, extra, command):
    Path("counts.csv").write_text("reading this would be refused")
    Path("plan.toml").write_text('[city]\ncounts = "counts.csv"\n[weather]\nfile = "year.epw"\n')
    Path("year.epw").touch()
    before = set(os.listdir())
    [line] = plain(f"leafcast {command}", code=2).stderr.splitlines()
    assert line.startswith("leafcast: ")
    assert line.endswith(f'`pip install ".[{extra}]"`')
    assert set(os.listdir()) == before


@pytest.mark.parametrize(
    ("extra", "call"),
    [
        ("dask", "running_on(scheduler='127.0.0.1:1').__enter__()"),
        ("solar", "simulate(weather={'file': 'year.epw'})"),
    ],
)
def test_python_is_told_the_same(plain, extra, call):
    Path("year.epw").touch()
    said = plain("python -c", f"import leafcast; leafcast.{call}", code=1).stderr.splitlines()[-1]
    assert said.startswith("coordinator.errors.InputError: ")
    assert said.endswith(f'`pip install ".[{extra}]"`')
