"""What a flashed node loads, and how."""

import json
from pathlib import Path

import pytest

from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.bytecode import compiled
from tests import interpreters

WAKE = """
import json, sys
sys.argv.extend(["--once", "--offline"])
from firmware.loop import run
try:
    run()
except SystemExit:
    print(json.dumps({name: getattr(each, "__file__", "") for name, each in sys.modules.items()}))
"""


def said(code, folder):
    return interpreters.finished([interpreters.micropython(), "-c", code], folder).splitlines()


def test_a_silent_wake_predicts_without_the_code_for_fields_or_the_radio(leafcast, fleet):
    leafcast("flash one --node n0 --to n0")
    prediction, modules = map(json.loads, said(WAKE, "n0"))
    assert prediction["upper"] > prediction["mean"] > 0
    assert not {
        "edge.expert.decoder",
        "edge.expert.kernel",
        "edge.expert.covariates",
        "edge.contact",
    } & set(modules)
    assert modules["edge.expert.time.level"] == "/.compiled/edge/expert/time/level.mpy"
    assert "struct" in modules


@pytest.fixture
def board(tmp_path):
    for name, data in compiled(image.sources()).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    return tmp_path


def test_sources_packages_and_missing_modules_are_found_as_ever(board):
    Path(board, "edge/own").mkdir()
    Path(board, "edge/own/__init__.py").write_text("print('package')")
    Path(board, "edge/own/part.py").write_text("print('source')")
    code = "import firmware, edge.own.part\ntry: import edge.none\nexcept ImportError: print('no')"
    assert said(code, board) == ["package", "source", "no"]


def test_a_users_library_may_still_extend_a_built_in_module(board):
    Path(board, "lib").mkdir()
    Path(board, "lib/struct.py").write_text("from ustruct import *\nown = 'extended'")
    code = "import sys; sys.path.append('lib')\nimport firmware, struct\nprint(struct.own)"
    assert said(code, board) == ["extended"]


def test_files_that_stay_as_source_leave_their_docstrings_behind():
    source = b'"""Of the file."""\ndef idle():\n    """Of the function."""\n'
    assert compiled({"edge/idle.py": source}, 5) == {
        "edge/idle.py": b"pass\n\ndef idle():\n    pass"
    }
