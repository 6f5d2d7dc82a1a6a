"""The commands that make and use a model: import, train, predict, totals, export and info."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from coordinator.plurals import agreeing, number_of
from coordinator.tables.layout import Layout
from leafcast.commands.layout_options import READS_COUNTS, READS_PLACES, READS_ROADS, with_layout
from leafcast.commands.options import (
    FORMATS,
    PLACELESS_FORMATS,
    At,
    CountsFiles,
    Covariates,
    Experts,
    Holidays,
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

app = typer.Typer()
_SHOWN_GROUPS = 20


@app.command("import", epilog="Example: leafcast import portal.xlsx --value AADT -o counts.csv")
@with_layout(READS_COUNTS)
def import_files(
    layout: Layout,
    files: Annotated[
        list[Path],
        argument(
            "FILE...",
            "The files to read: CSV, TSV, Excel, Parquet, GeoJSON, GeoPackage or Shapefile, also "
            "gzipped or zipped, or SUMO's XML.",
        ),
    ],
    target: Annotated[Path, output("COUNTS.csv", f"The table to write: .csv, {FORMATS}.")],
) -> None:
    """Turn published count files into one counts table.

    It prints the sites, period and interval that it found, so you can check that a file is
    understood. The other commands take the same files and options, so this step is optional.
    """
    from coordinator.tables.counts.reading import read_matched, with_sites_as_text
    from coordinator.tables.counts.summary import describe
    from coordinator.tables.outputs.writing import check_writable, write_table
    from coordinator.tables.roads import corrections

    check_writable(target)
    counts, doubtful = read_matched(files, layout)
    write_table(with_sites_as_text(counts).round({"lat": 6, "lon": 6}), target)
    corrections.write(doubtful, target, layout)
    print(describe(counts))


@app.command(epilog="Example: leafcast train counts.csv --covariate road_class -o city.leafcast")
@with_layout(READS_COUNTS)
def train(
    layout: Layout,
    files: CountsFiles,
    target: Annotated[Path, output("MODEL", "The model file to write.")],
    experts: Experts = None,
    max_bytes: MaxBytes = None,
    covariates: Covariates = None,
    earlier: Annotated[
        Path | None,
        option(
            "Update this earlier model. It keeps its cells, and an expert changes only if it "
            "improves, so that nodes have little to download.",
            "--from",
            metavar="MODEL",
        ),
    ] = None,
    holidays: Holidays = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    paper: Annotated[
        bool,
        option(
            "Use the published Gaussian Model Tree, which learns from positions alone and does "
            "not limit an expert's size.",
            "--paper",
        ),
    ] = False,
    children: Annotated[
        int | None,
        option(
            "With --paper, the number of parts that each split makes. Default: 50.", metavar="C"
        ),
    ] = None,
    tau: Annotated[
        int | None,
        option(
            "With --paper, splitting stops below this number of points. Default: 500.", metavar="T"
        ),
    ] = None,
    kernel: Annotated[
        str | None,
        option(
            "With --paper, the kernel: rbf, matern12, matern32 or matern52. Default: matern32.",
            metavar="NAME",
        ),
    ] = None,
    length_scale: Annotated[
        float | None,
        option(
            "With --paper, the kernel's length scale in metres. Default: fitted to the counts.",
            metavar="METRES",
        ),
    ] = None,
) -> None:
    """Learn a model from counts.

    The model divides the map into cells, and gives each an expert: a small predictor that fits on a
    board. With --roads, it also learns from the kind of road that each count is on.
    """
    from coordinator.model.covariates.codings import with_road_attributes
    from coordinator.model.format import storage
    from coordinator.model.recipe import Recipe
    from coordinator.model.summary import one_line
    from coordinator.model.time.region import Calendar
    from coordinator.parallel import running_on
    from coordinator.tables.counts.reading import read_matched
    from coordinator.tables.roads import corrections
    from coordinator.tables.roads.attributes import ROAD_CLASS

    old = storage.load(earlier) if earlier else None
    names = [*(covariates or []), *[ROAD_CLASS] * bool(layout.roads)]
    recipe = Recipe(
        experts,
        max_bytes,
        names,
        layout.timezone,
        old,
        paper,
        children,
        tau,
        kernel,
        length_scale,
        Calendar.chosen(holidays, layout),
    )
    counts, doubtful = read_matched(files, layout, old.covariates if old else names)
    if layout.roads and not old:
        recipe = replace(recipe, covariates=with_road_attributes(names, counts, max_bytes))
    with running_on(workers, scheduler):
        model = recipe.fit(counts)
    if ROAD_CLASS in counts and not (model.covariates or paper):
        note(
            f"note: the counts' {ROAD_CLASS} is not used; add --covariate {ROAD_CLASS}, or --roads"
            + ", and leave out --from" * bool(old)
        )
    storage.save(model, target)
    corrections.write(doubtful, target, layout)
    print(f"{target}: {one_line(model)}")
    if old:
        replaced = sum(
            new != before for new, before in zip(model.experts, old.experts, strict=True)
        )
        print(
            f"{replaced:,} of {number_of(len(old.experts), 'expert')} improved, "
            f"and {agreeing(replaced, 'was', 'were')} amended or replaced"
        )


@app.command(
    epilog="Example: leafcast predict city.leafcast --roads roads.geojson -o traffic.geojson"
)
@with_layout(READS_PLACES)
def predict(
    layout: Layout,
    model_file: ModelFile,
    target: Annotated[
        Path,
        output(
            "OUT.csv",
            f"The table to write: .csv, {FORMATS}; or a map, as .html. "
            "A table of the --roads also gets a map beside it.",
        ),
    ],
    source: Annotated[
        Path | None,
        argument(
            "[QUERIES]", "A table of the places to predict for. Default: every road of --roads."
        ),
    ] = None,
    at: At = None,
    unit: Unit = None,
) -> None:
    """Predict the traffic at places, or on every road.

    Each row gets its `mean`, the 90% interval from `lower` to `upper`, and the `leaf` whose expert
    answered. A road that has a count shows that count.
    """
    from coordinator.mapping.counted import COUNTED, answer_roads
    from coordinator.model.format import storage
    from coordinator.tables.outputs.writing import check_writable, write_table

    is_page = target.suffix.lower() == ".html"
    if not is_page:
        check_writable(target)
    if source is None:
        from leafcast.pages.page import reserve_beside

        reserve_beside(target)
    model = storage.load(model_file)
    # A page has a slider, so it needs no --at.
    else_at = model.timing.usual_moment if model.timing and is_page else None
    queries = model.read_queries(source, layout, at, else_at)
    roads = queries.network
    answers = answer_roads(model, roads) if roads else model.predict(queries.table)
    written = [] if is_page else [target]
    page = None
    if source is None or not written:
        from leafcast.pages.predictions import predictions_page

        page = predictions_page(model, queries, answers, unit)
    if written:
        write_table(queries.with_answers(answers), target, queries.geometry, "mean")
    if page:
        written.append(page.write(target.with_suffix(".html")))
    counted = f", {(answers['source'] == COUNTED).sum():,} of them counted" if roads else ""
    print(
        f"{answers['mean'].count():,} of {number_of(len(answers), 'row')} predicted{counted}: "
        f"{', '.join(map(str, written))}"
    )


@app.command(
    epilog="Example: leafcast totals city.leafcast --roads roads.geojson --by highway -o totals.csv"
)
@with_layout(READS_ROADS)
def totals(
    layout: Layout,
    model_file: ModelFile,
    target: Annotated[
        Path | None,
        output(
            "OUT.csv",
            f"Also write the sums, as .csv, {PLACELESS_FORMATS}; "
            "with --zones, also as .gpkg or .geojson.",
        ),
    ] = None,
    by: Annotated[
        str | None, option("Give a sum for each value of this column of the roads.", metavar="COL")
    ] = None,
    zones: Annotated[
        Path | None, option("Give a sum for each polygon in this file.", metavar="FILE")
    ] = None,
    at: At = None,
) -> None:
    """Sum the vehicle-kilometres over a road network.

    It multiplies the traffic on each road of --roads by the road's length. Each sum has a 90%
    interval, and is for the period of one count, such as a day.
    """
    from coordinator.mapping.totals import totals as summed
    from coordinator.model.format import storage
    from coordinator.tables.outputs.writing import check_writable, write_table

    if target:
        check_writable(target, placeless=None if zones else "sums without --zones")
    model = storage.load(model_file)
    sums = summed(model, layout, by, zones, at)
    period = (
        f"in {model.timing.interval_minutes} minutes" if model.timing else "in a count's period"
    )
    if target:
        write_table(sums.table, target, lambda: sums.shapes, "vehicle_km")
    if by or zones:
        print_table(sums.table.nlargest(_SHOWN_GROUPS, "vehicle_km"))
    print(
        "In all {vehicle_km:,.0f} vehicle-km {period}, 90% from {lower:,.0f} to {upper:,.0f}, on "
        "{km:,.1f} km; {counted_share:.0%} of it on counted roads".format(
            **sums.whole, period=period
        )
    )


@app.command(epilog="Example: leafcast export city.leafcast -o experts")
def export(
    model_file: ModelFile,
    target: Annotated[
        Path,
        output(
            "DIR", "The folder for the experts, as 0.expert and so on, and for their cells.geojson."
        ),
    ],
    as_c: Annotated[
        bool,
        option("Also write a C library, the experts as C arrays, and an example program.", "--c"),
    ] = False,
) -> None:
    """Write a model's experts as files, or as C.

    An expert is all the bytes that a device needs to predict within one cell of the map. Use this
    for firmware of your own.
    """
    from coordinator.model.format import storage

    model = storage.load(model_file)
    storage.export(model, target, as_c)
    print(
        f"{target}: {number_of(len(model.experts), 'expert')}, "
        f"{sum(map(len, model.experts)):,} bytes in all" + "; example.c checks them in C" * as_c
    )


@app.command(epilog="Example: leafcast info city.leafcast --json")
def info(
    model_file: ModelFile,
    as_json: Annotated[bool, option("Print the facts as JSON.", "--json")] = False,
) -> None:
    """Show a model's size, sites and training options."""
    from coordinator.model.format import storage
    from coordinator.model.summary import facts

    described = facts(storage.load(model_file))
    if as_json:
        print(json.dumps(described, indent=1))
        return
    for name, value in described.items():
        if isinstance(value, dict):
            value = "; ".join(f"{key} {each}" for key, each in value.items())
        print(printable(f"{name:<17}{value or 'none'}"))
