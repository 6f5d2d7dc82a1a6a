"""No command destroys a file that it reads."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import typer

from coordinator.errors import InputError
from coordinator.fleet.folder import initialise
from coordinator.model.format import storage
from coordinator.tables.outputs import inputs
from coordinator.tables.outputs.atomic import filling, replacing
from leafcast import GaussianModelTree, cli
from leafcast.commands.guard import OUTPUT, guard_commands
from tests import nodes, samples

LOST = "is an input too, and would be lost"
PERIODS = "--before 2024-01-01:2024-01-07 --after 2024-01-08:2024-01-14"
NETWORK = "--links a --stations b"
# A command line, and the file that it would destroy. That file holds nonsense, as do a and b:
# a command that read them first would complain of that, so these also show that it refuses early.
CLASHES = {
    "import": [
        ("a x.csv -o x.csv", "x.csv"),
        ("a --locations x.gpkg -o x.gpkg", "x.gpkg"),
        ("a --roads x.geojson -o x.geojson", "x.geojson"),
        ("a --roads b --matches x.xlsx -o x.xlsx", "x.xlsx"),
        ("x.parquet -o x.parquet", "x.parquet"),
        ("x.shp -o x.dbf", "x.dbf"),
        ("x.SHP -o x.PRJ", "x.PRJ"),
    ],
    "train": [("x -o x", "x"), ("a --holidays x -o x", "x"), ("a --from x -o x", "x")],
    "predict": [
        ("a x.csv --where n=1 -o x.csv", "x.csv"),
        ("x a -o x", "x"),
        ("x.html --roads a -o x.csv", "x.html"),
    ],
    "totals": [("a --roads b --zones x.geojson -o x.geojson", "x.geojson")],
    "export": [("d/99.expert -o d", "d/99.expert"), ("d/cells.geojson -o d", "d/cells.geojson")],
    "place": [
        ("a --count 1 --candidates x.csv -o x.csv", "x.csv"),
        ("a --count 1 --candidates x.html -o x.csv", "x.html"),
    ],
    "evaluate": [(f"d/{name} -o d", f"d/{name}") for name in ("sites.csv", "scores.csv")]
    + [("evaluation/bands.csv", "evaluation/bands.csv")]
    + [("a --roads d/cells.geojson -o d", "d/cells.geojson")],
    "demo": [("--counts demo/nodes.csv", "demo/nodes.csv")],
    "simulate": [
        ("plan.toml -o d", "d/gateways.csv"),
        ("plan.toml -o .", "nodes.csv"),
    ],
    "annual": [("x.csv -o x.csv", "x.csv")],
    "check": [
        ("check/faults.csv", "check/faults.csv"),
        ("counts.csv --holidays d/faults.csv -o d", "d/faults.csv"),
    ],
    "compare": [(f"counts.csv {PERIODS} --holidays x.csv -o x.csv", "x.csv")],
    "transit fit": [(f"a {NETWORK} --aliases x -o x", "x"), ("a --gtfs x.zip -o x.zip", "x.zip")],
    "transit predict": [("a b --aliases x.csv -o x.csv", "x.csv")],
    "transit loads": [
        ("a d/closure.csv -o d", "d/closure.csv"),
        ("a b --capacity d/links.csv -o d", "d/links.csv"),
        ("a b --aliases d/affected.csv -o d", "d/affected.csv"),
    ],
    "transit compare": [
        ("a d/changes.csv b -o d", "d/changes.csv"),
        ("a b d/boardings.csv -o d", "d/boardings.csv"),
    ],
    "collect": [(f"-o fleet/{name}", f"fleet/{name}") for name in ("fleet.db", "fleet.toml")],
    "model": [(f"-o fleet/{name}", f"fleet/{name}") for name in ("fleet.db", "fleet.toml")],
}
# These write only to a folder that is empty or their own, or not at all.
OTHERS = {"examples", "credentials", "flash", "run"}
PLAN = '[city]\ncounts = "a"\n[nodes]\nat = "nodes.csv"\n[network]\ngateways = "d/gateways.csv"\n'


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


def all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(leafcast, line, *words):
    before = all_files()
    leafcast(line, code=2).refused(*words)
    assert all_files() == before


def test_every_command_with_an_output_has_a_case():
    with_output = set()
    for name, command in commands(typer.main.get_command(cli.app)):
        for each in command.params:
            assert each.name == OUTPUT or not {"-o", "--output", "--to"} & set(each.opts), name
            with_output |= {name} if each.name == OUTPUT else set()
    assert with_output == CLASHES.keys() | OTHERS


@pytest.mark.parametrize(
    ("line", "victim"),
    [(f"{name} {rest}", victim) for name, cases in CLASHES.items() for rest, victim in cases],
)
def test_an_input_is_refused_as_an_output(leafcast, line, victim):
    initialise(Path("fleet"))
    Path("plan.toml").write_text(PLAN)
    samples.hourly(4).to_csv("counts.csv", index=False)
    Path(victim).parent.mkdir(exist_ok=True)
    if line.startswith("export"):  # it has no long work to come before
        storage.save(samples.model("paper"), Path(victim))
    for name in ("a", "b", victim):
        if not Path(name).exists():
            Path(name).write_bytes(b"\0")
    refused(leafcast, line, victim, LOST)


@pytest.mark.parametrize("spelling", ["./x.csv", "d/../x.csv", "new/../x.csv", "soft", "hard"])
def test_other_names_of_a_file_are_that_file(leafcast, spelling):
    samples.field(5).to_csv("x.csv", index=False)
    Path("d").mkdir()
    Path("soft").symlink_to("x.csv")
    os.link("x.csv", "hard")
    refused(leafcast, f"import x.csv -o {spelling}", LOST)
    refused(leafcast, f"import {spelling} -o {Path('x.csv').resolve()}", LOST)


@pytest.mark.parametrize("line", ["examples -o d", "credentials -o d", "init --nodes d/nodes.csv"])
def test_a_folder_of_other_files_is_not_filled(leafcast, line):
    initialise(Path("fleet"))
    nodes.write_nodes(2)
    Path("d").mkdir()
    shutil.move("nodes.csv", "d")
    refused(leafcast, line + " --fleet d" * line.startswith("init"), "holds other files")


@pytest.mark.parametrize("victim", ["n0/data/week.csv", "n0/readings.txt"])
def test_flashing_again_spares_readings_in_the_folder(leafcast, fleet, victim):
    nodes.write_readings()
    for _ in range(2):
        leafcast("flash one --node n0 --to n0 --readings readings.csv")
    shutil.copy("readings.csv", victim)
    refused(leafcast, f"flash one --node n0 --to n0 --readings {victim}", victim, LOST)


def test_the_doubtful_matches_give_way_to_an_input(leafcast):
    leafcast("examples -o .")
    counts = pd.read_csv("counts.csv")[["lat", "lon", "value"]].assign(road=1, guess=1)
    counts.to_csv("out.matches.csv", index=False)
    before = Path("out.matches.csv").read_bytes()
    assert "is an input" in leafcast("import out.matches.csv --roads roads.geojson -o out.csv").err
    assert Path("out.matches.csv").read_bytes() == before


def test_a_new_command_is_guarded_though_it_checks_nothing(tmp_path):
    app = typer.Typer()

    @app.command()
    def careless(name: str) -> None:
        text = Path(name).read_text()
        with replacing(Path(name)) as staged:
            staged.write_text(text[:1])

    guard_commands(app)
    (tmp_path / "x").write_text("all")
    with pytest.raises(InputError, match=LOST):
        app([str(tmp_path / "x")], standalone_mode=False)
    assert (tmp_path / "x").read_text() == "all"


@pytest.mark.parametrize("victim", ["m", "stale"])
def test_a_folder_is_refused_before_any_of_its_files_is_replaced(leafcast, victim):
    for name in ("a", "m", "z", "stale"):
        Path(name).write_text("old")
    before = all_files()
    with inputs.sparing_inputs(), pytest.raises(InputError, match=LOST):
        Path(victim).read_text()
        with filling(Path(), stale=["stale"]) as staged:
            for name in "amz":
                (staged / name).write_text("new")
    assert all_files() == before


def test_what_one_run_read_the_next_may_replace(leafcast):
    samples.field(60).to_csv("x.csv", index=False)
    leafcast("import x.csv -o y.csv")
    leafcast("import y.csv -o x.csv")
    leafcast("train x.csv -o model")
    leafcast("info model")
    before = Path("model").stat().st_ino
    GaussianModelTree.load("model").save("model")
    assert Path("model").stat().st_ino != before


def test_a_reader_that_swallows_the_refusal_does_not_lose_the_file(tmp_path):
    (path := tmp_path / "mine").write_text("mine")
    with inputs.sparing_inputs():
        inputs.reserve([path])
        with suppress(InputError):
            path.read_text()
        with pytest.raises(InputError, match=LOST), replacing(path) as staged:
            staged.write_text("theirs")
    assert path.read_text() == "mine"
