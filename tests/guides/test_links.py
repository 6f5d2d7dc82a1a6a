"""The docs link only to files and headings that exist."""

import re

import pytest

from tests.conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_a_page_links_only_to_what_exists(page):
    assert not broken_links(page)


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "b.md").write_text("## What `status` says, and why\n```sh\n# comment\n```\n")
    good = ["b.md", "b.md#what-status-says-and-why", "#top", "https://example.org/#a"]
    bad = ["c.md", "b.md#top", "b.md#comment", "#why"]
    (tmp_path / "a.md").write_text("# Top\n" + " ".join(f"[a]({each})" for each in good + bad))
    assert broken_links(tmp_path / "a.md") == bad
