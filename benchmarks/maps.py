"""The size of a map of 60,000 roads, and how it pans: python -m benchmarks.maps [FOLDER]

The roads are copies of downtown Toronto's, laid over each model's area. FOLDER keeps the pages.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from playwright.sync_api import Page, sync_playwright

from benchmarks.measuring import DATA, counts, show, timed
from coordinator.mapping.counted import answer_roads
from coordinator.model.area import degrees
from coordinator.model.model import Model
from coordinator.model.training import train
from coordinator.progress import quietly
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.writing import write_table
from coordinator.tables.roads.network import read_roads
from leafcast.pages.predictions import predictions_page
from sim.city import GeneratedCity

MANY, FEW, COPIES_ACROSS = 60_000, 600, 4
DRAG_STEPS = 240
PHONE = {"viewport": {"width": 375, "height": 700}, "device_scale_factor": 3}
PHONE_SLOWER = 4
AT_REST = ".webmap-paint[aria-busy=false]"
# A pointer that moves in every frame, round a circle wider than the bitmap's margin.
DRAG = """async steps => {
    const plot = document.querySelector(".webmap-plot");
    const {left, top, width, height} = plot.getBoundingClientRect();
    const events = Bokeh.index.roots[0].canvas_view.events_el;
    const send = (type, turn) => events.dispatchEvent(new PointerEvent(type, {
        clientX: left + width / 2 + 0.3 * width * Math.sin(turn), buttons: 1, pointerId: 1,
        clientY: top + height / 2 + 0.3 * height * Math.cos(turn), pointerType: "mouse",
        isPrimary: true, bubbles: true,
    }));
    const [times, wests] = [[], new Set()];
    send("pointerdown", 0);
    for (let step = 1; step <= steps; step++) {
        send("pointermove", step / 20);
        times.push(await new Promise(requestAnimationFrame));
        wests.add(plot.closest(".webmap").webmap.view.sheet.west);
    }
    send("pointerup", steps / 20);
    if (wests.size < steps / 2) throw new Error("the map did not follow the pointer");
    return times;
}"""


def write_roads(model: Model, count: int, path: Path) -> Path:
    real = read_roads(DATA / "roads" / "toronto_downtown.geojson", Layout())
    low, high = shapely.total_bounds(real.shapes).reshape(2, 2)
    corners = np.column_stack(degrees(model.sites.positions)[::-1])
    origin, tile = corners.min(0), np.ptp(corners, axis=0) / COPIES_ACROSS
    copies = []
    for i, at in enumerate(np.ndindex(COPIES_ACROSS, COPIES_ACROSS)):
        lines = shapely.transform(
            real.shapes, lambda xy, at=at: origin + tile * (at + (xy - low) / (high - low))
        )
        names = [name and f"{name} {i + 1}" for name in real.text("street")]
        copies.append(
            pd.DataFrame({"name": names, "highway": real.text("road_class"), "line": lines})
        )
    table = pd.concat(copies, ignore_index=True).head(count)
    write_table(table[["name", "highway"]], path, table["line"].to_numpy)
    return path


def write_page(model: Model, count: int, path: Path) -> tuple[float, Path]:
    layout = Layout(roads=write_roads(model, count, path.with_suffix(".geojson")))
    queries = model.read_queries(None, layout, model.timing and model.timing.usual_moment)
    answers = answer_roads(model, queries.network)
    return timed(lambda: predictions_page(model, queries, answers).write(path))


def frame_milliseconds(page: Page) -> np.ndarray:
    page.locator(".webmap-frame").scroll_into_view_if_needed()
    page.wait_for_selector(AT_REST)
    return np.diff(page.evaluate(DRAG, DRAG_STEPS))


def measure(name: str, model: Model, page: Page, folder: Path) -> None:
    page.goto(write_page(model, FEW, folder / f"{name}-few.html")[1].as_uri())
    few = frame_milliseconds(page)
    seconds, path = write_page(model, MANY, folder / f"{name}.html")
    opening, _ = timed(lambda: (page.goto(path.as_uri()), page.wait_for_selector(AT_REST)))
    rounding = page.inner_text("body").partition("rounded by up to ")[2].partition(".")[0]
    detail = f"written in {seconds:.0f} s" + f"; other hours within {rounding}" * bool(rounding)
    show(f"{name}: MB of the page", path.stat().st_size / 1e6, "< 15", detail)
    show(f"{name}: seconds to open and paint", opening)
    repainting, _ = timed(lambda: (page.click("text=Uncertainty"), page.wait_for_selector(AT_REST)))
    show(f"{name}: seconds to paint all anew", repainting)
    many = frame_milliseconds(page)
    detail = f"95% within {np.quantile(many, 0.95):.0f}, the longest {many.max():.0f}"
    show(f"{name}: mean ms a frame in a drag", many.mean(), "", detail)
    show(f"{name}: that over {FEW} roads'", many.mean() / few.mean(), "< 1.5")
    phone = page.context.browser.new_page(**PHONE)
    phone.goto(path.as_uri())
    slowing = phone.context.new_cdp_session(phone)
    slowing.send("Emulation.setCPUThrottlingRate", {"rate": PHONE_SLOWER})
    show(f"{name}: mean ms a frame, as a slow phone", frame_milliseconds(phone).mean())
    phone.close()


def main(folder: Path) -> None:
    with quietly(), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        generated = GeneratedCity(400).counts(21)
        measure(
            "no-time", train(GeneratedCity(2500).sites, covariates=["road_class"]), page, folder
        )
        measure("generated-week", train(generated, covariates=["road_class"]), page, folder)
        measure("berlin-week", train(counts("berlin_hourly_2023")), page, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve())
