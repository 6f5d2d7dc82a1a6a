import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest
from filelock import FileLock

from coordinator.fleet.programs import cache
from tests.conftest import missing
from tests.leafcast.server.fleets import Made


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
