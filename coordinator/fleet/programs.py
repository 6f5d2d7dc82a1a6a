"""Finds a program on PATH, or installs it from conda-forge into the user's cache."""

import asyncio
import os
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from coordinator.errors import InputError
from coordinator.progress import log

_SOLVE_SECONDS = 120


class Unavailable(InputError):
    pass


def cache() -> Path:
    return Path(os.environ.get("LEAFCAST_CACHE") or user_cache_path("leafcast"))


def program(name: str, package: str) -> Path:
    """`package` is a conda-forge name, with a version if it matters."""
    return Path(shutil.which(name) or installed(name, package))


def installed(name: str, package: str) -> Path:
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
            f"{name} is not on PATH and could not be installed ({cause}); install it yourself"
        ) from None
    folders = os.pathsep.join(str(prefix / each) for each in ("bin", "sbin", "Library/bin", "."))
    if not (found := shutil.which(name, path=folders)):
        raise Unavailable(f"{name} is missing from {prefix}; delete that folder and try again")
    return Path(found)


async def _install(package: str, prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=cache() / "index")
    solving = solve(["conda-forge"], [package], gateway, virtual_packages=VirtualPackage.detect())
    records = await asyncio.wait_for(solving, _SOLVE_SECONDS)
    await install(records, prefix, cache_dir=cache() / "packages", show_progress=False)
