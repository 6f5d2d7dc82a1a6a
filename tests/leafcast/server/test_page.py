"""The fleet's page in Chromium."""

import time
from dataclasses import replace
from urllib.parse import quote

from playwright.sync_api import expect

from coordinator.fleet.health.problems import Problem, ServiceKind
from tests import samples
from tests.leafcast.pages.maps import position, view
from tests.leafcast.server.fleets import ODD_NAMES, TOKEN

expect.set_options(timeout=30_000)
CHART = """name => {
    const source = Bokeh.documents.map(each => each.get_model_by_name("rows"))
        .find(each => each && name in each.data);
    const found = [...(source?.data[name] ?? [])].filter(Number.isFinite);
    return found.length && found;
}"""


def charted(page, column):
    return page.wait_for_function(CHART, arg=column).json_value()


def look(fleet, **changes):
    fleet.look()
    fleet.snapshot = replace(fleet.snapshot, **{"utc": int(time.time())} | changes)


def test_an_operator_finds_a_problem_and_the_page_keeps_up(made, visit):
    fleet = made(["weak", "sound", "late"])
    board = fleet.run("weak", millivolts=lambda day: 3700 - 25 * day)
    fleet.run("sound")
    fleet.run("late")
    look(fleet)
    web = fleet.serve()
    page = visit(fleet.url)
    expect(page.locator("h1")).to_have_text("1 of 3 nodes needs attention")
    expect(page.locator("#problems")).to_contain_text("To do: replace or charge it")
    expect(page.locator("#map li")).to_have_text(["Has a problem (1)", "Well (2)"])
    expect(page.locator("#warning")).to_be_hidden()

    page.click("#problems a")
    told = web.get("/api/readings?node_id=weak").json()
    assert charted(page, "value") == [each["value"] for each in told["readings"]]
    assert charted(page, "upper") == [each["upper"] for each in told["expected"]]
    assert charted(page, "volts")[::10] == [3.7, 3.45]
    page.click("#spans :text('Day')")
    expect(page.locator("#readings-caption")).to_contain_text("Count per hour; 2025-06-04 00:00")
    page.click("[aria-label='Zoom in']")
    zoomed = view(page)

    fleet.deploy(samples.model("hourly"), ["weak"], interval_minutes=120)
    fleet.take(board, board.heard_at)
    fleet.run("late", days=1)
    away = Problem(ServiceKind.BROKER_AWAY, "it refuses the login", "wait")
    look(fleet, problems=[away], utc=fleet.snapshot.utc - 600)
    expect(page.locator("h1")).to_have_text("2 of 3 nodes need attention")
    expect(page.locator("#problems")).to_contain_text("It refuses the login.")
    expect(page.locator("#warning")).to_contain_text("has not looked at the fleet")
    expect(page.locator("#releases td:nth-child(2)")).to_have_text(["Running", "Replaced"])
    expect(page.locator("#rows a")).to_have_text(["late", "weak", "sound"])
    expect(page.locator(".webmap-picked")).to_have_text("weak Battery low", use_inner_text=True)
    assert view(page) == zoomed and len(charted(page, "value")) == 24

    fleet.serving.close()
    expect(page.locator("#warning")).to_contain_text("Lost contact")
    look(fleet)
    fleet.serve(port=int(fleet.url.rpartition(":")[2]))
    expect(page.locator("#warning")).to_be_hidden()
    page.click("#close")
    expect(page.locator("#node")).to_be_hidden()
    page.go_back()
    expect(page.locator("#node-name")).to_be_visible()
    assert not page.tiles


def test_on_a_phone_with_a_token_names_stay_text(made, visit):
    fleet = made(ODD_NAMES, strategy="silent")
    for name in ODD_NAMES:
        fleet.run(name, millivolts=lambda day: 3400, has_readings=False)
    look(fleet)
    fleet.set_token(TOKEN)
    fleet.serve()
    login = {"username": "", "password": TOKEN}
    page = visit(f"{fleet.url}/#{quote(ODD_NAMES[2], safe='')}", True, http_credentials=login)
    expect(page.locator("#node-name")).to_have_text(ODD_NAMES[2])
    expect(page.locator("#readings-note")).to_contain_text("keeps them on the node")
    assert len(charted(page, "upper")) == 7 * 24
    expect(page.locator("#rows a")).to_have_text(ODD_NAMES)
    for row, name in enumerate(ODD_NAMES):
        page.locator("#rows a").nth(row).tap()
        expect(page.locator("#node-name")).to_have_text(name)
        expect(page.locator("#node-name")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    x, y = position(page, ODD_NAMES[3])
    page.touchscreen.tap(x + 3, y + 3)
    expect(page.locator("#node-name")).to_have_text(ODD_NAMES[3])
    page.fill("#filter", "STRAßE")
    expect(page.locator("#rows a")).to_have_text([ODD_NAMES[6]])
    page.evaluate("location.hash = 'gone%'")
    expect(page.locator("#node-failure")).to_contain_text("no node 'gone%'")
    expect(page.locator("#node-body")).to_be_hidden()


def test_fleets_of_no_node_of_one_and_of_ten_thousand(made, visit):
    fleet = made(["only"], kind=None)
    look(fleet)
    seen = fleet.snapshot
    fleet.snapshot = replace(seen, nodes=[], utc=seen.utc - 1)
    fleet.serve()
    page = visit(f"{fleet.url}/#only")
    expect(page.locator("h1")).to_have_text("The fleet has no nodes yet")
    fleet.snapshot = seen
    expect(page.locator("h1")).to_have_text("No problems; 0 of 1 node heard so far")
    expect(page.locator("#readings-note")).to_contain_text("no board yet")
    expect(page.locator("#releases")).to_contain_text("None yet")
    expect(page.locator(".webmap-scale")).to_have_text("50 m")

    [row], stuck = seen.nodes, [Problem("stuck", "it reads 17", "look at it")]
    many = [
        replace(row, node_id=f"n{i}", lat=50 + i // 100 / 999, lon=10 + i % 100 / 999)
        for i in range(10_000)
    ]
    many[::4] = [replace(each, problems=stuck) for each in many[::4]]
    fleet.snapshot = replace(seen, nodes=many, utc=seen.utc + 1)
    expect(page.locator("h1")).to_have_text("2,500 of 10,000 nodes need attention")
    page.click(":text('List all 2,500')")
    expect(page.locator("#listed")).to_have_text("25 of 2,500 that match")
    page.click("#more")
    expect(page.locator("#rows tr")).to_have_count(125)
    page.fill(".webmap-search input", "n9999")
    page.keyboard.press("Enter")
    expect(page.locator("#node-name")).to_have_text("n9999")
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
