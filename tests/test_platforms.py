"""What differs between Linux, macOS and Windows. This file runs on all three.

Where a test is about another system than this one, a stand-in refuses what that system would.
"""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

from coordinator.fleet import programs
from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.folder import initialise
from coordinator.fleet.readings.collector import Collector
from coordinator.platforms import host
from coordinator.tables.outputs.atomic import InUse, filling, replacing
from tests import interpreters, nodes, samples
from tests.conftest import ROOT

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="it asks Windows itself")


def public_names(path):
    names = set()
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.FunctionDef):
            names.add(f"{node.name}({ast.unparse(node.args)})")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names.add(ast.unparse(node.target if hasattr(node, "target") else node.targets[0]))
    return {name for name in names if not name.lstrip("(").startswith("_")}


def test_both_halves_of_the_seam_have_the_same_names():
    folder = ROOT / "coordinator" / "platforms"
    assert public_names(folder / "posix.py") == public_names(folder / "windows.py")


def test_no_text_file_is_read_or_written_in_the_locales_encoding():
    places = {"read_text": 0, "write_text": 1}  # of `encoding` among the arguments
    unnamed = [
        f"{path.relative_to(ROOT)}:{call.lineno}"
        for package in ("coordinator", "leafcast", "sim")
        for path in (ROOT / package).rglob("*.py")
        for call in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(call, ast.Call)
        and len(call.args) <= places.get(getattr(call.func, "attr", ""), -1)
        and "encoding" not in [each.arg for each in call.keywords]
    ]
    assert not unnamed


def test_a_pipe_in_a_code_page_takes_any_name(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "leafcast", "init", "--fleet", "Łódź"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode("cp1252").startswith(r"\u0141ód\u017a: the first model")


def test_a_pattern_names_its_files_in_this_systems_own_shell(tmp_path):
    (tmp_path / "in [2024]").mkdir()
    sites = samples.field(10)
    sites[:4].to_csv(tmp_path / "in [2024]" / "a.csv", index=False)
    sites[4:].to_csv(tmp_path / "in [2024]" / "b.csv", index=False)
    command = f'"{sys.executable}" -m leafcast import "in [2024]"/*.csv -o all.csv'
    subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, check=True)
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 1 + 10


def test_a_folder_that_finder_has_shown_is_still_empty(leafcast):
    for name in ("tour", "fleet"):
        Path(name).mkdir()
        Path(name, ".DS_Store").touch()
    leafcast("init")
    leafcast("credentials -o tour")
    assert Path("tour/logins.csv").is_file()


def test_a_rehearsal_has_more_nodes_than_its_shell_allows_open_files(leafcast, saved):
    resource = pytest.importorskip("resource", reason="Windows has no such limit")
    nodes.write_nodes(12)
    leafcast("init --nodes nodes.csv")
    leafcast("flash", saved("positions"), "--to", "boards")
    interpreters.micropython()
    limits = 20, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = subprocess.run(
        [sys.executable, "-m", "leafcast", "run", "boards", "--once", "--offline"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits),
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert len({line.split()[0] for line in done.stdout.splitlines()}) == 12


@pytest.fixture
def bare_mac(monkeypatch, tmp_path):
    """It has no Mosquitto, and nor has conda-forge for it. Returns Homebrew's folder."""
    (sbin := tmp_path / "sbin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(host, "NAME", "macOS")
    monkeypatch.setattr(host, "PROGRAM_FOLDERS", (str(sbin),))
    monkeypatch.setattr(programs, "installed", lambda *_: pytest.fail("it asked conda-forge"))
    return sbin


def put_program(folder, name):
    path = folder / (name + ".exe" * (sys.platform == "win32"))
    path.write_bytes(b"built for another processor")
    path.chmod(0o755)
    return path


def test_without_mosquitto_a_mac_is_told_how_to_get_it_and_finds_it_there(leafcast, bare_mac):
    leafcast("broker --port", free_port(), code=2).refused("`brew install mosquitto`")
    brewed = put_program(bare_mac, "mosquitto")
    assert programs.program("mosquitto", "mosquitto") == brewed


@pytest.mark.parametrize("is_broken", [False, True])
def test_the_demo_needs_no_mosquitto(leafcast, bare_mac, is_broken):
    if is_broken:
        put_program(bare_mac, "mosquitto")
    samples.field(20).to_csv("counts.csv", index=False)
    ran = leafcast("demo --counts counts.csv")
    assert ("does not run" if is_broken else "brew install mosquitto") in ran.err
    assert "with no broker, in memory" in ran.out
    assert Path("demo/report.html").is_file()


@pytest.mark.parametrize(
    "command", ["run boards --once", "collect --port boards -o out.csv --fleet unopened"]
)
def test_what_needs_the_unix_port_names_wsl_and_changes_nothing(
    leafcast, saved, monkeypatch, command
):
    Path("lorawan.toml").write_text('[lorawan]\napplication = "a"\nregion = "EU868"\n')
    nodes.write_nodes(1)
    leafcast("init --nodes nodes.csv --settings lorawan.toml --broker", "mqtt://127.0.0.1:9")
    monkeypatch.setattr(host, "HAS_UNIX_PORT", False)
    leafcast("flash", saved("hourly"), "--to", "boards")
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*") if path.is_file()}
    leafcast(command, code=2).refused("Unix port", "WSL")
    assert before == {path: path.stat().st_mtime_ns for path in Path().rglob("*") if path.is_file()}


def test_each_node_gets_a_folder_that_any_disk_tells_from_the_others(leafcast, saved):
    names = nodes.write_nodes(6, ["a1", "A1", "a1.", "..", "CON", "a:b*?"])
    leafcast("init --nodes nodes.csv")
    leafcast("flash", saved("positions"), "--to", "boards")
    leafcast("flash", saved("positions"), "--to", "boards", "--node", "A1")
    folders = list(Path("boards").iterdir())
    assert len({each.name.lower().rstrip(".") for each in folders}) == len(folders) == len(names)
    assert not [each for each in folders if each.name.endswith(".") or set(each.name) & set(":*?")]
    assert Path("boards/node-a1/node.json").is_file()


@pytest.fixture
def hold(monkeypatch):
    """Opens a file as Excel does. Windows then refuses to move it or replace it."""
    held, replace = {}, Path.replace

    def unless_held(source, target):
        files = (held.get(each.resolve()) for each in (source, target))
        if any(file and not file.closed for file in files):
            raise PermissionError(13, "Access is denied", str(source))
        return replace(source, target)

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", unless_held)
    yield lambda path: held.setdefault(path.resolve(), path.open("rb"))
    for file in held.values():
        file.close()


def test_an_output_that_is_open_elsewhere_is_named_and_none_beside_it_changes(tmp_path, hold):
    names = ["a.csv", "b.csv", "c.csv"]
    for name in names:
        (tmp_path / name).write_text("old")
    hold(tmp_path / "b.csv")
    with pytest.raises(InUse, match=r"b\.csv is open in another"), filling(tmp_path) as staged:
        for name in names:
            (staged / name).write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        names, "old"
    )


def test_an_output_waits_for_a_virus_scanner(tmp_path, hold, monkeypatch):
    (path := tmp_path / "a.csv").write_text("old")
    scanned = hold(path)
    monkeypatch.setattr("time.sleep", lambda seconds: seconds > 0.1 and scanned.close())
    with replacing(path) as staged:
        staged.write_text("new")
    assert path.read_text() == "new"


def test_collecting_goes_on_while_its_table_is_open_elsewhere(leafcast, fleet, hold, monkeypatch):
    leafcast("collect -o out.csv")
    excel = hold(Path("out.csv"))
    readings = samples.hourly()[:3].assign(source="reported")

    def follow(_):
        yield readings[:2]
        excel.close()
        yield readings

    monkeypatch.setattr(Collector, "follow", follow)
    ran = leafcast("collect -o out.csv --follow")
    assert "out.csv is open in another program" in ran.err
    assert len(Path("out.csv").read_text().splitlines()) == 1 + 3


def access_list(path):
    """In the Security Descriptor Definition Language."""
    import ctypes

    security, text = ctypes.WinDLL("advapi32"), ctypes.c_wchar_p()
    descriptor, size = ctypes.create_string_buffer(4096), ctypes.c_ulong()
    assert security.GetFileSecurityW(str(path), 4, descriptor, 4096, ctypes.byref(size))
    convert = security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    assert convert(descriptor, 1, 4, ctypes.byref(text), None)
    return text.value


@on_windows
def test_on_windows_other_users_cannot_enter_a_fleet(tmp_path):
    (folder := tmp_path / "fleet").mkdir()
    initialise(folder)
    admitted = {rule.rpartition(";")[2] for rule in access_list(folder).split(")") if rule}
    assert admitted - {"SY", "BA", "LA"} <= {host._own_sid()}
