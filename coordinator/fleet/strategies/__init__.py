"""A strategy in a user's own file, under a name that tells its code from any other."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from traceback import walk_tb
from types import ModuleType

from coordinator.errors import InputError, closest, some
from coordinator.fleet.strategies.trial import try_out
from edge.strategies import NAMES, Strategy, strategy_class

_STEM_LETTERS = 12  # the name travels in every manifest
_MAX_BYTES = 100_000
_PACKAGE = "edge.strategies."
# What both CPython and every stock MicroPython have.
_ON_A_BOARD = (  # noqa: SIM905
    "edge struct math array binascii cmath collections errno gc hashlib heapq io json os random "
    "re sys time"
).split()


@dataclass(frozen=True)
class OwnStrategy:
    """The source of a user's strategy, with a name that ends in a hash of that source."""

    name: str
    path: str
    source: str = field(repr=False)

    def install(self) -> None:
        """Runs the source, so that `strategy_class` finds it in this process. No file is read."""
        if _PACKAGE + self.name in sys.modules:
            return
        module = ModuleType(_PACKAGE + self.name)
        with blaming([self]):
            exec(compile(self.source, self.path, "exec"), vars(module))
        found = self._only_class(module)
        # Forgetting to say so would let the two ends expect different values.
        if found.has_tolerance and re.search(r"\.(usual|prediction)\b", self.source):
            found.uses_expert = True
        setattr(module, self.name.capitalize(), found)
        sys.modules[module.__name__] = module

    def _only_class(self, module: ModuleType) -> type[Strategy]:
        classes = {
            each.__name__: each
            for each in vars(module).values()
            if isinstance(each, type)
            and issubclass(each, Strategy)
            and each.__module__ == module.__name__
        }
        if not classes:
            raise _fault(self, 1, "no class here derives from edge.strategies.Strategy; define one")
        *others, last = classes
        if others:
            problem = f"{some(classes)} are all strategies; keep one in each file"
            raise _fault(self, _class_line(self, last), problem)
        return classes[last]


def read_strategy(path: Path) -> OwnStrategy:
    """Reads a user's strategy, installs it, and tries it on invented readings.

    A fault raises InputError, which names the file and the line.
    """
    source = _text(path)
    stem = "_".join(re.findall("[a-z][a-z0-9]*", path.stem.lower()))[:_STEM_LETTERS].rstrip("_")
    name = f"{stem or 'own'}_{hashlib.sha256(source.encode()).hexdigest()[:6]}"
    own = OwnStrategy(name, str(path), source)
    try:
        _check_imports(own, ast.parse(source))
        own.install()
    except SyntaxError as error:
        raise _fault(own, error.lineno or 1, f"SyntaxError: {error.msg}") from None
    found = strategy_class(name)
    try:
        try_out(found)
    except (Exception, SystemExit) as error:
        sys.modules.pop(_PACKAGE + name, None)
        line, problem = _class_line(own, found.__name__), str(error)
        if isinstance(error, NotImplementedError):
            problem = "a Tolerant needs both `expect` and `advance`; define them"
        raise _blame([own], error) or _fault(own, line, problem) from None
    return own


@contextmanager
def blaming(strategies: Iterable[OwnStrategy]) -> Iterator[None]:
    """Turns an exception from within one of these files into an InputError with its line.

    A traceback stays in its process, so a worker needs its own `blaming`.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        if blamed := _blame(strategies, error):
            raise blamed from None
        raise


def is_file(choice: str) -> bool:
    """Returns whether a choice of strategy is a user's .py file, and not a name."""
    return choice.endswith(".py")


def installed_class(name: str) -> type[Strategy] | None:
    """Returns the strategy of this name, or None if this process has none.

    That happens if its file has been edited or removed since the name was given.
    """
    try:
        return strategy_class(name)
    except ValueError:
        return None


def is_choice(choice: str) -> bool:
    """Returns whether this text names a strategy: built in, installed, or a .py file."""
    return is_file(choice) or installed_class(choice) is not None


def nearest_choice(mistyped: str) -> str:
    """Returns the end of an error message that suggests the nearest built-in strategy."""
    return f"the nearest is '{closest(mistyped, NAMES)[0]}' (of {', '.join(NAMES)}, or a .py file)"


def _text(path: Path) -> str:
    """The same whatever the line endings, and with or without a BOM."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; put the strategy there, or name another")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over 100 kB, more than a board can load; shorten it")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def _check_imports(own: OwnStrategy, node: ast.AST) -> None:
    if isinstance(node, ast.Import | ast.ImportFrom):
        modules = [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            modules = ["." * node.level + (node.module or "")]
        for module in modules:
            is_ours = module.startswith("edge.") and module != "edge.parts"
            if not (is_ours or module in _ON_A_BOARD):
                problem = f"`{module}` is not on both a board and this computer; use only "
                raise _fault(own, node.lineno, problem + ", ".join(_ON_A_BOARD))
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        children = node.orelse
    for child in children:
        _check_imports(own, child)


def _blame(strategies: Iterable[OwnStrategy], error: BaseException) -> InputError | None:
    by_module = {_PACKAGE + each.name: each for each in strategies}
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        if own := by_module.get(frame.f_globals.get("__name__", "")):
            return _fault(own, line, f"{type(error).__name__}: {error}".removesuffix(": "))
    return None


def _class_line(own: OwnStrategy, name: str) -> int:
    classes = (each for each in ast.walk(ast.parse(own.source)) if isinstance(each, ast.ClassDef))
    return next((each.lineno for each in classes if each.name == name), 1)


def _fault(own: OwnStrategy, line: int, problem: str) -> InputError:
    return InputError(f"{own.path}, line {line}: {' '.join(problem.split())[:300]}")
