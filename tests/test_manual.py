"""The manual names only what exists, and its generated pages are current."""

import re
import runpy
from pathlib import Path

import pytest

from docs.reference.generate import pages
from tests.conftest import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


@pytest.fixture(scope="module")
def generated():
    return pages()


def test_the_reference_is_current(generated):
    for name, text in generated.items():
        assert (DOCS / "reference" / name).read_text("utf-8") == text, "run `make reference`"


def test_every_option_and_key_is_explained(generated):
    for text in generated.values():
        assert not re.findall(r"(?m)^(\| `[^`]*`).*\|  \|$", text)
        assert "\n\n\n" not in text, "a docstring is missing"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_the_source_files_that_a_page_names_exist(page):
    folders = "benchmarks|coordinator|docs|edge|examples|firmware|sim|tests"
    named = re.findall(
        rf"`((?:{folders})/[\w/.-]*|leafcast/[\w/]*(?:\.py|/))`", page.read_text("utf-8")
    )
    assert not [path for path in named if not (ROOT / path).exists()]


def test_the_python_pages_example_runs(leafcast):
    leafcast("examples -o .")
    [code] = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL)
    Path("example.py").write_text(code)
    roads = runpy.run_path("example.py")["roads"]
    assert {"mean", "lower", "upper", "source", "geometry"} <= set(roads)
    assert Path("traffic.gpkg").exists() and "road_class" in leafcast("info city.leafcast").out
