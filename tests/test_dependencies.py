"""pyproject.toml declares what the source imports, and no more."""

import ast
import re
import subprocess
import sys
import tomllib
from functools import cache

import pytest

from coordinator.errors import InputError
from coordinator.extras import EXTRAS, require
from coordinator.fleet.flashing.bytecode import ANY_BOARD, own_bytecode
from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
OPTIONAL = PROJECT["optional-dependencies"]
ON_THE_HOST, ON_A_BOARD = ("coordinator", "leafcast", "sim"), ("edge", "firmware")
# Modules whose distribution has another name. Without tzdata, zoneinfo knows no zone on Windows.
DISTRIBUTIONS = {
    "paho": "paho-mqtt",
    "pydantic_core": "pydantic",
    "rattler": "py-rattler",
    "sklearn": "scikit-learn",
    "zoneinfo": "tzdata",
}
# The code that runs only after `require`.
BEHIND = {
    "dask": ("coordinator/cluster.py",),
    "serve": ("leafcast/server/", "coordinator/fleet/service/"),
    "solar": ("coordinator/tables/settings/weather.py", "sim/power/weather.py"),
}


def names(requirements):
    return {re.match(r"[\w-]+", each)[0] for each in requirements}


def distribution(module):
    return DISTRIBUTIONS.get(module, module.replace("_", "-"))


def modules_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@cache
def imported():
    """Each file, with the distributions that it imports anywhere."""
    given = {*sys.stdlib_module_names, *ON_THE_HOST, *ON_A_BOARD} - DISTRIBUTIONS.keys()
    return {
        path.relative_to(ROOT).as_posix(): set(
            map(distribution, set(modules_in(path.read_text("utf-8"))) - given)
        )
        for package in ON_THE_HOST
        for path in (ROOT / package).rglob("*.py")
    }


def test_each_import_is_required_or_lies_behind_its_extra():
    for file, used in imported().items():
        extras = [extra for extra in EXTRAS if file.startswith(BEHIND[extra])]
        declared = names(PROJECT["dependencies"]).union(*(names(OPTIONAL[e]) for e in extras))
        assert not used - declared, file


def test_each_declared_package_is_imported():
    declared = names(PROJECT["dependencies"]).union(*(names(OPTIONAL[each]) for each in EXTRAS))
    assert not declared.difference(*imported().values())


def test_each_declared_package_has_a_floor():
    requirements = PROJECT["dependencies"] + [each for e in EXTRAS for each in OPTIONAL[e]]
    assert not [each for each in requirements if ">=" not in each]


def test_all_installs_every_extra():
    assert OPTIONAL.keys() - {"all", "test", "dev"} == EXTRAS.keys()
    assert OPTIONAL["all"] == [f"leafcast[{','.join(EXTRAS)}]"]


@pytest.mark.parametrize("extra", EXTRAS)
def test_any_missing_package_names_its_extra(extra, monkeypatch):
    _, modules = EXTRAS[extra]
    assert set(map(distribution, modules)) == names(OPTIONAL[extra])
    for module in modules:
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, module, None)
            with pytest.raises(InputError, match=re.escape(f'`pip install ".[{extra}]"`')):
                require(extra)


def test_the_compiler_writes_what_micropython_has_loaded_since_1_23():
    assert own_bytecode() == (ANY_BOARD, 3)


def test_threads_can_be_limited_while_another_imports():
    """As on a Dask worker. Older versions of threadpoolctl hang here."""
    code = """
import numpy, threading, threadpoolctl
importing = threading.Thread(target=__import__, args=["sklearn.ensemble"])
importing.start()
while importing.is_alive():
    threadpoolctl.threadpool_limits(1)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=300)
