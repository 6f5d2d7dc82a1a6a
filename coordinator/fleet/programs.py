"""Finds a program on this computer, or installs it from conda-forge into the user's cache."""

import asyncio
import os
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from coordinator.errors import InputError
from coordinator.platforms import host
from coordinator.progress import log

_SOLVE_SECONDS = 120
_NOT_ON_CONDA_FORGE = {("mosquitto", "macOS")}
_INSTALL_COMMANDS = {
    ("mosquitto", "Linux"): "sudo apt install mosquitto",
    ("mosquitto", "macOS"): "brew install mosquitto",
    ("mosquitto", "Windows"): "winget install EclipseFoundation.Mosquitto",
    ("micropython", "macOS"): "brew install micropython",
}


class Unavailable(InputError):
    """An outside program cannot be had, or does not start."""


def cache() -> Path:
    """The folder that programs are installed in."""
    return Path(os.environ.get("LEAFCAST_CACHE") or user_cache_path("leafcast"))


def program(name: str, package: str) -> Path:
    """Returns the path of a program: the user's own, or else that of conda-forge's `package`.

    `package` may give a version, as in "micropython 1.29.*".
    """
    usual = os.pathsep.join(host.PROGRAM_FOLDERS)
    if found := shutil.which(name) or shutil.which(name, path=usual):
        return Path(found).absolute()
    if (name, host.NAME) in _NOT_ON_CONDA_FORGE:
        raise Unavailable(f"{name} is not installed; {_remedy(name)}")
    return installed(name, package)


def installed(name: str, package: str) -> Path:
    """The program of a conda-forge package, which is fetched the first time."""
    prefix = cache() / package.split()[0]
    done = prefix / ".complete"
    try:
        prefix.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.with_suffix(".lock")):
            if not done.exists():
                log.warning(
                    f"installing {package} from conda-forge into {prefix}; this happens once"
                )
                asyncio.run(_install(package, prefix))
                done.touch()
    except Exception as error:  # rattler's errors have no common base
        cause = str(error).splitlines()[0][:120] if str(error) else type(error).__name__
        raise Unavailable(
            f"{name} is not on PATH and could not be installed ({cause}); {_remedy(name)}"
        ) from None
    folders = os.pathsep.join(str(prefix / each) for each in ("bin", "sbin", "Library/bin", "."))
    if not (found := shutil.which(name, path=folders)):
        raise Unavailable(f"{name} is missing from {prefix}; delete that folder and try again")
    return Path(found).absolute()


def _remedy(name: str) -> str:
    command = _INSTALL_COMMANDS.get((name, host.NAME))
    return f"install it, as with `{command}`" if command else "install it yourself"


async def _install(package: str, prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=cache() / "index")
    solving = solve(["conda-forge"], [package], gateway, virtual_packages=VirtualPackage.detect())
    records = await asyncio.wait_for(solving, _SOLVE_SECONDS)
    await install(records, prefix, cache_dir=cache() / "packages", show_progress=False)
