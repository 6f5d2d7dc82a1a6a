import base64
import shutil

import pytest

from leafcast.pages.webmap import TILE_HOST
from tests.conftest import missing

_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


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
