"""The commands to try Leafcast and plan a fleet: demo, examples, evaluate, place and simulate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.tables.layout import Layout
from leafcast.commands.layout_options import READS_COUNTS, READS_PLACES, with_layout
from leafcast.commands.options import (
    FORMATS,
    CountsFiles,
    Covariates,
    Experts,
    MaxBytes,
    ModelFile,
    Scheduler,
    Unit,
    Workers,
    argument,
    option,
    output,
)
from leafcast.terminal import note, print_table, printable

if TYPE_CHECKING:
    import pandas as pd

MISSED = 1
app = typer.Typer()


@app.command(epilog="Example: leafcast demo --counts counts.csv -o demo")
@with_layout(READS_COUNTS)
def demo(
    layout: Layout,
    source: Annotated[
        Path | None,
        option(
            "Run on this file of counts. Default: a generated city.", "--counts", metavar="FILE"
        ),
    ] = None,
    target: Annotated[
        Path, output("DIR", "The folder for report.html, summary.csv and nodes.csv. Default: demo.")
    ] = Path("demo"),
    covariates: Covariates = None,
    use_broker: Annotated[
        bool,
        option(
            "Start a real MQTT broker, or run the same protocol in memory. Default: --broker.",
            "--broker/--no-broker",
        ),
    ] = True,
    unit: Unit = None,
) -> None:
    """Try all of Leafcast on a generated city, or on your counts.

    It trains a model, deploys it to simulated nodes through a real MQTT broker, and scores their
    answers at sites that were held out of training.
    """
    from leafcast.pages.simulation import MAIN_COLUMNS, check_demo_target, write_demo
    from sim.demo import run_demo

    check_demo_target(target)
    counts, names = _counts([source], layout, covariates) if source else (None, covariates or [])
    unit = unit or (None if source else "vehicles an hour")
    result = run_demo(counts, names, use_broker, source.name if source else None, note)
    write_demo(result, target, layout, unit)
    print(printable(result.answer(unit)), "", *result.lines(), "", sep="\n")
    print_table(result.results.summary[["strategy", *MAIN_COLUMNS[:6]]])
    print(f"\nReport: {target / 'report.html'}")


@app.command(epilog="Example: leafcast examples -o tour")
def examples(
    target: Annotated[Path, output("DIR", "The new folder to write the files into.")],
) -> None:
    """Write small generated files to follow the guides with."""
    from sim.examples import write_examples

    print(f"{target}: {', '.join(write_examples(target))} (generated, not real)")


@app.command(epilog="Example: leafcast evaluate counts.csv --roads roads.geojson -o evaluation")
@with_layout(READS_COUNTS)
def evaluate(
    layout: Layout,
    files: CountsFiles,
    target: Annotated[
        Path, output("DIR", "The folder for report.html and its tables. Default: evaluation.")
    ] = Path("evaluation"),
    experts: Experts = None,
    max_bytes: MaxBytes = None,
    covariates: Covariates = None,
    folds: Annotated[
        int | None,
        option(
            "The number of groups of sites that are held out in turn. "
            "Default: 5, or 3 for 10,000 sites or more.",
            metavar="N",
        ),
    ] = None,
    unit: Unit = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find how accurate Leafcast is on your own counts.

    It holds sites out of training in turn, predicts them, and compares the errors with those of
    other methods.
    """
    from coordinator.evaluation import cross_validation
    from coordinator.parallel import running_on
    from leafcast.pages.evaluation import answer, check_target, write_evaluation

    check_target(target)
    counts, names = _counts(files, layout, covariates, max_bytes)
    with running_on(workers, scheduler):
        result = cross_validation.evaluate(counts, names, experts, max_bytes, folds)
    write_evaluation(result, target, layout, unit)
    print(printable(answer(result, unit)), end="\n\n")
    print_table(result.scores)
    for table in (result.bands, result.classes):
        if len(table):
            print()
            print_table(table)
    print(f"\nReport: {target / 'report.html'}")


@app.command(
    epilog="Example: leafcast place city.leafcast --roads roads.geojson --count 50 -o new.csv"
)
@with_layout(READS_PLACES)
def place(
    layout: Layout,
    model_file: ModelFile,
    count: Annotated[int, option("The number of new sensors to place.", metavar="K")],
    target: Annotated[
        Path, output("OUT.csv", f"The table to write: .csv, {FORMATS}. A map goes beside it.")
    ],
    source: Annotated[
        Path | None,
        option(
            "A table of the places to choose from. "
            "Default: the roads of --roads that have no count.",
            "--candidates",
            metavar="FILE",
        ),
    ] = None,
    relative: Annotated[
        bool,
        option(
            "Let an error of 10% matter as much on a quiet road as on a busy one.", "--relative"
        ),
    ] = False,
    unit: Unit = None,
) -> None:
    """Choose where new sensors would help most.

    It picks one candidate at a time, each time the one that would cut the model's expected error
    most.
    """
    from coordinator.model.format import storage
    from coordinator.placement import ranking
    from coordinator.tables.outputs.writing import check_writable, write_table
    from coordinator.tables.queries import read_queries
    from leafcast.pages.page import reserve_beside
    from leafcast.pages.placement import benefit, gains, placement_page
    from leafcast.pages.wording import place_names

    if is_table := target.suffix.lower() != ".html":
        check_writable(target)
    beside = reserve_beside(target)
    model = storage.load(model_file)
    candidates = read_queries(source, layout, model.covariate_kinds)
    chosen = ranking.place(model, candidates.table, count, relative, candidates.network)
    page = placement_page(model, candidates, chosen, unit)
    if is_table:
        write_table(
            candidates.with_answers(chosen),
            target,
            lambda: candidates.as_points(chosen.index),
            "gain",
        )
    print_table(
        chosen.assign(name=place_names(candidates.original)).join(candidates.table).head(10)
    )
    print("\n" + printable(f"{benefit(model, candidates, chosen)} {gains(chosen)}".strip()))
    print(f"Sites: {target}\nMap: {page.write(beside)}")


@app.command(epilog="Example: leafcast simulate plan.toml -o plan")
def simulate(
    source: Annotated[
        Path,
        argument(
            "SCENARIO.toml",
            "The city, hardware, network and budget to simulate. See docs/simulator.md.",
        ),
    ],
    target: Annotated[
        Path,
        output(
            "DIR",
            "The folder for report.html, summary.csv, nodes.csv and the best setting's fleet.toml.",
        ),
    ],
    workers: Workers = None,
    scheduler: Scheduler = None,
    events: Annotated[
        bool, option("Also write events.csv, which lists every frame and join.", "--events")
    ] = False,
) -> int:
    """Simulate a fleet's accuracy, radio traffic and battery life.

    It runs each setting of the scenario, and names the best. It exits with 1 if the scenario's
    budget is missed.
    """
    from coordinator.parallel import running_on
    from coordinator.tables.outputs.inputs import remember
    from leafcast.pages.simulation import check_target, main_columns, write_results
    from sim.answer import answer
    from sim.budget import check_budget
    from sim.scenario.file import named_files, read_scenario
    from sim.sweep import run_sweep

    scenario = read_scenario(source)
    remember(named_files(scenario))  # some are not opened until the model is trained
    check_target(target)
    with running_on(workers, scheduler):
        result = run_sweep(scenario, is_traced=events)
    budget = check_budget(result)
    write_results(result, budget, target)
    print(printable(answer(result, budget)), end="\n\n")
    print_table(result.summary.assign(setting=budget.labels)[["setting", *main_columns(result)]])
    if not budget.passed:
        print()
        for label, misses in zip(budget.labels, budget.misses, strict=True):
            for miss in misses:
                print(printable(f"Budget missed by {label}: {miss}"))
    print(f"\nReport: {target / 'report.html'}")
    return 0 if budget.passed else MISSED


def _counts(
    files: list[Path], layout: Layout, covariates: list[str] | None, max_bytes: int | None = None
) -> tuple["pd.DataFrame", list[str]]:
    """With the covariates that `train` would use."""
    from coordinator.model.covariates.codings import with_road_attributes
    from coordinator.tables.counts.reading import read_counts

    names = covariates or []
    counts = read_counts(files, layout, names)
    return counts, with_road_attributes(names, counts, max_bytes) if layout.roads else names
