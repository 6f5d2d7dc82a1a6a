"""Fixtures that all tests share, and the rules for slow tests and for missing tools."""

import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import is_hypothesis_test, settings

from coordinator.fleet.brokers.mosquitto import Mosquitto
from coordinator.fleet.programs import Unavailable
from coordinator.model.format import storage
from leafcast import cli
from tests import feeds, interpreters, nodes, samples

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=2000)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and so would the commands that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent
OPEN_DATA = Path(os.environ.get("LEAFCAST_DATA", ROOT.parent / "shared" / "data"))


def missing(reason):
    """Under CI a missing tool is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def pytest_configure(config):
    if config.option.markexpr == "slow":
        settings.load_profile("long")


def pytest_itemcollected(item):
    """Property tests run in both suites, and in the slow one with more examples."""
    is_property = is_hypothesis_test(getattr(item, "function", None))
    if "pico" in item.fixturenames or (is_property and item.config.option.markexpr == "slow"):
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Unavailable as error:
        missing(str(error))


@pytest.fixture
def broker():
    try:
        with Mosquitto() as running:
            yield running
    except Unavailable as error:
        missing(str(error))


@pytest.fixture
def pico():
    if not interpreters.PICO_IMAGE:
        pytest.skip("LEAFCAST_PICO_UF2 names no MicroPython image for the emulated Pico")
    with interpreters.emulated_pico() as port:
        yield port


@pytest.fixture
def open_data():
    if not OPEN_DATA.is_dir():
        pytest.skip("LEAFCAST_DATA names no folder of cities' data, which Leafcast may not ship")
    return OPEN_DATA.resolve()


@pytest.fixture
def browse():
    """Opens a page in Chromium. At the end, no page may have had an error or loaded anything."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (executable := next(filter(None, map(shutil.which, names)), None)):
        missing("Chromium is not on PATH")
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)

        def opened(path):
            page, url = browser.new_page(), Path(path).resolve().as_uri()
            page.on("pageerror", problems.append)
            page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda said: said.type == "error" and problems.append(said.text))
            page.on(
                "request",
                lambda each: each.url.startswith((url, "data:")) or problems.append(each.url),
            )
            page.goto(url)
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            return page

        yield opened
        browser.close()
    assert not problems


@dataclass
class Ran:
    code: int
    out: str
    err: str
    words: list

    def refused(self, *words):
        """Exit 2, with one line that holds these words."""
        lines = [line for line in self.err.splitlines() if line.startswith("leafcast: ")]
        assert (self.code, len(lines)) == (2, 1), self.err
        assert self.err.endswith(lines[0] + "\n")
        assert all(word in lines[0] for word in words), lines[0]


@pytest.fixture
def leafcast(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. It must succeed unless `code` says otherwise."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        words = arguments[0].split() + [str(each) for each in arguments[1:]]
        ran = Ran(cli.run(words), *capsys.readouterr(), words)
        run.history.append(ran)
        assert ran.code == code, ran.out + ran.err
        return ran

    run.history = []
    return run


@pytest.fixture
def fleet(leafcast, broker):
    """The nodes n0 and n1, and a model named `one`."""
    storage.save(samples.model("hourly"), Path("one"))
    nodes.write_nodes(2)
    leafcast("init --nodes nodes.csv --broker", broker.url)


@pytest.fixture
def saved(tmp_path):
    """Writes a sample model, and returns its path."""

    def save(kind):
        path = tmp_path / f"{kind}.leafcast"
        storage.save(samples.model(kind), path)
        return path

    return save


@pytest.fixture
def feed(tmp_path):
    return feeds.Feed(tmp_path)


@pytest.fixture(params=range(12))
def rng(request, monkeypatch):
    """A seed, and blocks so short that a small input has many."""
    monkeypatch.setattr("coordinator.arrays.BLOCK", 37)
    return np.random.default_rng(request.param)
