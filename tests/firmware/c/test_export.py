"""`export --c`, as a user builds it."""

import re
import subprocess
from pathlib import Path

import pytest

from coordinator.fleet.flashing import image
from coordinator.model.format import c, storage
from coordinator.model.training import train
from tests import samples
from tests.c_library import STRICT, VECTORS, frozen, tool
from tests.conftest import ROOT
from tests.interpreters import finished

STREETS = VECTORS / "v2" / "streets.leafcast"


def built_and_run(*options, compiler="cc"):
    finished([tool(compiler), *options, *Path("out").glob("*.c"), "-lm"], ".")
    return subprocess.run(["./a.out"], capture_output=True, text=True)


@pytest.mark.parametrize(
    "kind", ["covariates", "signed", "paper", "quarters", "temperatures", "hourly, many sites"]
)
def test_the_example_builds_with_no_warning_and_checks_every_expert(kind, leafcast, saved):
    leafcast("export --c -o out", saved(kind))
    done, count = built_and_run("-std=c99", *STRICT), len(samples.model(kind).experts)
    assert (done.returncode, done.stdout) == (
        0,
        f"{count} of {count} experts agree with the host\n",
    )
    assert len(list(Path("out").glob("*.expert"))) == count


@pytest.mark.parametrize(
    ("name", "pattern", "other"),
    [
        (c.EXPERTS, r'(leafcast_expert_2\[\].*\n.*\n    "\\x)(..)', r"\1fe\\x\2"),
        (c.EXPERTS, r"\{leafcast_expert_2, \d+, 2\}", "{leafcast_expert_2, 9, 2}"),
        (c.EXAMPLE, r"f(, \S+, \S+\}\},\n\};)", r"f * 1.01f\1"),
        (c.EXAMPLE, r"f(\}\},\n\};)", r"f * 0.99f\1"),
    ],
)
def test_the_example_fails_if_an_expert_or_an_answer_is_changed(name, pattern, other, leafcast):
    leafcast("export --c -o out", STREETS)
    path = Path("out", name)
    path.write_text(re.sub(pattern, other, path.read_text()))
    done = built_and_run()
    assert done.returncode == 1
    assert done.stdout.startswith("expert 2 ")
    assert "2 of 3 experts agree" in done.stdout


def test_the_example_fails_with_the_intact_experts_of_another_model(leafcast):
    model = samples.model("positions")
    other = train(samples.city_sites().eval("value = value * 1.01"), like=model)
    storage.export(model, Path("out"), as_c=True)
    Path("out", c.EXPERTS).write_bytes(c.files(other)[c.EXPERTS])
    done = built_and_run()
    assert (done.returncode, "the host gave" in done.stdout) == (1, True)


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "clang -std=c99", "g++ -x c++"])
def test_names_stay_text(compiler, leafcast):
    names = ['a"); exit(1); //', "*/ #error\n/*", "??/", "back\\", "Straße 新1", "%s $x {0}"]
    sites, column = samples.city_sites()[:120], "*/\n#error ${x}"
    sites = sites.assign(**{column: [names[i % 6] for i in range(len(sites))]})
    storage.save(train(sites, experts=12, covariates=[column]), Path("model"))
    leafcast("export model --c -o out")
    name, *options = compiler.split()
    assert built_and_run(*options, *STRICT, compiler=name).returncode == 0
    assert all(c.literals.text(name) in Path("out", c.EXAMPLE).read_text() for name in names)


def test_the_street_may_be_a_covariate_too(leafcast):
    storage.export(train(samples.street_sites(), covariates=["street"]), Path("out"), as_c=True)
    assert built_and_run().returncode == 0


def test_firmware_may_keep_only_its_own_expert(leafcast):
    leafcast("export --c -o out", STREETS)
    assert built_and_run("-DLEAFCAST_KEEP(leaf)=((leaf)==1)").stdout.startswith("1 of 1 experts")
    program = Path("a.out").read_bytes()
    assert [blob in program for blob in frozen("v2/streets").experts] == [False, True, False]


def test_the_manuals_program_runs_as_cpp_beside_the_library_as_c(leafcast):
    model = frozen("v2/streets")
    leafcast("export --c -o out", STREETS)
    code = re.search(r"```c\n(.*?)```", (ROOT / "docs" / "c.md").read_text(), re.DOTALL)[1]
    lat, lon = model.tree.references[1]
    Path("main.cpp").write_text(code.replace("52520008", str(lat)).replace("13404954", str(lon)))
    finished([tool("gcc"), "-c", "out/leafcast.c"], ".")
    finished([tool("g++"), *STRICT, "-Iout", "main.cpp", "leafcast.o"], ".")
    row = {"road_class": "primary", "lanes": 2, "street": "King Street"}
    host = model.predict(model.references()[1:2].assign(**row)).iloc[0]
    said = list(map(float, re.findall(r"\d+", finished(["./a.out"], "."))))
    assert said == pytest.approx(host[["mean", "lower", "upper"]].tolist(), abs=1)


def test_exporting_again_leaves_nothing_stale(leafcast, saved):
    leafcast("export --c -o out", saved("positions"))
    leafcast("export --c -o out", STREETS)
    assert built_and_run().stdout.startswith("3 of 3")
    leafcast("export -o out", STREETS)
    assert {path.suffix for path in Path("out").iterdir()} == {".expert", ".geojson"}


def test_a_users_own_c_is_spared(leafcast):
    Path("out").mkdir()
    Path("out/example.c").write_text("mine")
    leafcast("export --c -o out", STREETS, code=2).refused("example.c", "another folder")
    assert list(Path("out").iterdir()) == [Path("out/example.c")]
    leafcast("export -o out", STREETS)
    assert Path("out/example.c").read_text() == "mine"


def test_micropython_boards_get_none_of_it():
    assert not [name for name in image.sources() if name.startswith("firmware/c/")]
