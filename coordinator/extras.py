"""The packages that a plain install leaves out, and the message that says how to get them."""

from importlib.util import find_spec

from coordinator.errors import InputError

# Each extra of pyproject.toml: what it is for, and the modules that it brings.
EXTRAS = {
    "dask": ("a Dask cluster", ["distributed"]),
    "serve": ("the service", ["httpx", "prometheus_client", "starlette", "uvicorn"]),
    "solar": ("a weather file", ["pvlib"]),
}


def require(extra: str) -> None:
    """Raises InputError unless this extra is installed. It imports nothing, so call it early."""
    purpose, modules = EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise InputError(
            f"{purpose} needs the extra '{extra}'; "
            f'in the folder of Leafcast\'s source, run `pip install ".[{extra}]"`'
        )
