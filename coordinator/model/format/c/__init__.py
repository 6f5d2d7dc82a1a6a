"""A model as C: the library, the experts as arrays, and a program that checks them."""

from importlib.util import find_spec
from pathlib import Path

from coordinator.errors import InputError
from coordinator.model.format.c.example import example
from coordinator.model.format.c.experts import experts_header
from coordinator.model.model import Model
from coordinator.tables.outputs.inputs import reading_own_output

NAMES = HEADER, SOURCE, EXPERTS, EXAMPLE = (
    "leafcast.h",
    "leafcast.c",
    "leafcast_experts.h",
    "example.c",
)
_MARK = "/* Written by `leafcast export`, which replaces it. */"


def library_folder() -> Path:
    """The installed folder that holds the C library, leafcast.c and leafcast.h."""
    spec = find_spec("firmware")
    assert spec and spec.origin
    return Path(spec.origin).parent / "c"


def files(model: Model) -> dict[str, bytes]:
    """The content of each C file of an export by its name, marked as exported."""
    header, source = ((library_folder() / name).read_text("ascii") for name in (HEADER, SOURCE))
    header = header.replace(
        "#define LEAFCAST_EXACT 0", f"#define LEAFCAST_EXACT {model.is_paper:d}"
    )
    texts = header, source, experts_header(model), example(model)
    return {name: f"{_MARK}\n{text}".encode() for name, text in zip(NAMES, texts, strict=True)}


def exported_before(folder: Path) -> list[str]:
    """The names of the C files that an earlier export left in the folder.

    They are known by their mark, as the folder may hold a user's own C too, such as another
    example.c.
    """
    return [name for name in NAMES if _is_marked(folder / name)]


def spare_others(folder: Path) -> None:
    """Refuses a folder in which an export would overwrite a user's own C file."""
    for path in (folder / name for name in NAMES):
        if path.exists() and not _is_marked(path):
            raise InputError(f"{path} was not exported, and would be lost; name another folder")


def _is_marked(path: Path) -> bool:
    if not path.is_file():
        return False
    with reading_own_output(), path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()
