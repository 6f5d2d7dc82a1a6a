import base64
import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest
from filelock import FileLock

from coordinator.fleet.programs import cache
from leafcast.pages.webmap import TILE_HOST
from tests.conftest import missing
from tests.leafcast.server.fleets import Made

_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
def made(tmp_path):
    """Makes a fleet, as `Made` does."""
    with ExitStack() as stack:
        yield lambda *given, **options: stack.enter_context(
            closing(Made(tmp_path / "fleet", *given, **options))
        )


@pytest.fixture
def promtool():
    """Runs it, and returns what it said. conda-forge's Prometheus lacks it, and Debian's has it."""
    home = cache() / "promtool"
    home.mkdir(parents=True, exist_ok=True)
    path = shutil.which("promtool") or home / "usr" / "bin" / "promtool"
    with FileLock(home / "lock"):
        for package in ("promtool", "prometheus"):  # it has had its own since Debian 13
            if not shutil.which(path) and shutil.which("apt-get"):
                unpack = f"apt-get download {package} && dpkg -x {package}_*.deb . && rm *.deb"
                subprocess.run(unpack, shell=True, cwd=home, capture_output=True)
    if not shutil.which(path):
        missing("promtool is not on PATH, and `apt-get download prometheus` did not fetch it")

    def run(*arguments, **options):
        done = subprocess.run([path, *arguments], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def visit():
    """Opens an address in Chromium. Tiles are answered here, and listed in the page's `tiles`.

    At the end, no page may have had an error or asked any other host.
    """
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (executable := next(filter(None, map(shutil.which, names)), None)):
        missing("Chromium is not on PATH")
    problems = []
    with sync_playwright() as playwright:
        # No name resolves, so nothing can leave even if a route were to miss it.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=executable, args=offline)

        def opened(url, is_phone=False, **options):
            if is_phone:
                size = {"width": 375, "height": 700}
                options |= {"viewport": size, "has_touch": True, "is_mobile": True}
            page = browser.new_page(**options)
            page.tiles = []

            def answer(route):
                if not route.request.url.startswith(TILE_HOST):
                    problems.append(route.request.url)
                    return route.abort()
                page.tiles.append(route.request.url)
                return route.fulfill(body=_PIXEL, headers={"Access-Control-Allow-Origin": "*"})

            def note(said):
                if said.type in ("error", "warning") and "Failed to load" not in said.text:
                    problems.append(said.text)

            page.route(lambda each: not each.startswith(("http://127.0.0.1:", "file:")), answer)
            page.on("pageerror", problems.append)
            page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
            page.on("console", note)
            page.goto(url)
            return page

        yield opened
        browser.close()
    assert not problems
