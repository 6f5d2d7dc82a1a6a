"""Compiles edge and firmware for a board, whose heap must hold the code too.

Every global name costs a board some 50 bytes, so constants are folded in first, and what only
type checkers read is dropped. MicroPython's own `const` would need an import that CPython lacks.
"""

import ast
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

import mpy_cross

from coordinator.errors import InputError
from coordinator.fleet.strategies import OwnStrategy

ANY_BOARD = 6  # the bytecode version of MicroPython 1.19 and later, with no processor named
_MACHINE_CODE, _ARM_ONLY = "@micropython.", "@micropython.asm_thumb"
VIPER_BYTECODE = "edge/expert/kernel/viper.mpy"  # a build has this file, or no machine code
# As sys.implementation._mpy numbers them.
_PROCESSORS = (
    "none x86 x64 armv6 armv6m armv7m armv7em armv7emsp armv7emdp xtensa xtensawin rv32imc"
)
_OURS = ("edge/", "firmware/", "recovery.py")

Constants = dict[str, ast.expr]


def compiled(
    files: dict[str, bytes],
    board_mpy: int = ANY_BOARD,
    own: Mapping[str, OwnStrategy] | None = None,
    also_kept: Iterable[str] = (),
) -> dict[str, bytes]:
    """Returns the files as a board should hold them, by path, with Leafcast's code compiled.

    `board_mpy` is the board's `sys.implementation._mpy`. A file stays as source if mpy-cross cannot
    compile it for that board. `own` are the user's strategies, by their path on the board.
    Constants that they name stay defined, and so do those in `also_kept`.
    """
    own = own or {}
    kept = {word for each in own.values() for word in re.findall(r"\w+", each.source)}
    kept.update(also_kept)
    version, minor = own_bytecode()
    processor = dict(enumerate(_PROCESSORS.split())).get(board_mpy >> 10 & 15, "none")
    native = processor != "none" and board_mpy >> 8 & 3 == minor
    trees = {
        _module(name): _parsed(name, data) for name, data in files.items() if name.startswith(_OURS)
    }
    constants = {module: _constants(tree) for module, tree in trees.items()}
    found = {name: data for name, data in files.items() if not name.startswith(_OURS)}
    for name in (each for each in files if each.startswith(_OURS)):
        text = ast.unparse(_Folding(_module(name), constants, kept).visit(trees[_module(name)]))
        is_machine_code = _MACHINE_CODE in text
        is_foreign = _ARM_ONLY in text and not processor.startswith("arm")
        if board_mpy & 255 != version or (is_machine_code and not native) or is_foreign:
            found[name] = text.encode()
            continue
        options = ["-O3", *[f"-march={processor}"] * is_machine_code]
        found[name.removesuffix(".py") + ".mpy"] = _cross_compiled(name, name, text, *options)
    for name, strategy in own.items():
        # With its assertions, and with its line numbers for what a board prints.
        bytecode = _cross_compiled(strategy.path, Path(strategy.path).name, strategy.source)
        if board_mpy & 255 == version:
            found[name.removesuffix(".py") + ".mpy"] = bytecode
        else:
            found[name] = strategy.source.encode()
    return found


def own_bytecode() -> tuple[int, int]:
    """Returns the version of the bytecode that mpy-cross writes, and that of its machine code."""
    said = mpy_cross.run("--version", stdout=subprocess.PIPE).communicate()[0].decode()
    version, minor = map(int, re.findall(r"mpy v(\d+)\.(\d+)", said)[0])
    return version, minor


def _parsed(name: str, source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise InputError(
            f"Leafcast's own {name}, line {error.lineno}: {error.msg}; mend it, or install anew"
        ) from None


@lru_cache(512)  # boards of several kinds share all but one file
def _cross_compiled(path: str, name_on_board: str, text: str, *options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.py"), Path(folder, "out.mpy")
        source.write_text(text, "utf-8")
        options += "-s", name_on_board, "-o", str(output), str(source)
        process = mpy_cross.run(*options, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        said = process.communicate()[0].decode(errors="replace").strip()
        if process.returncode:
            line = "".join(re.findall(r", line \d+", said)[-1:])
            cause = said.rpartition("\n")[2]
            raise InputError(f"{path}{line}: MicroPython cannot compile this ({cause})")
        return output.read_bytes()


def _module(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _bindings(statement: ast.stmt) -> Constants:
    """Returns what a statement such as `A, B = 1, 2 * 3` assigns, if it is all literals."""
    if not isinstance(statement, ast.Assign):
        return {}
    target, value = statement.targets[0], statement.value
    pairs = [(target, value)]
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        pairs = list(zip(target.elts, value.elts, strict=True))
    literal = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
    found = {
        name.id: expression
        for name, expression in pairs
        if isinstance(name, ast.Name)
        and name.id.isupper()
        and all(isinstance(part, literal) for part in ast.walk(expression))
    }
    return found if len(found) == len(pairs) else {}


def _constants(tree: ast.Module) -> Constants:
    return {name: value for statement in tree.body for name, value in _bindings(statement).items()}


class _Folding(ast.NodeTransformer):
    def __init__(self, module: str, constants: dict[str, Constants], kept: set[str]) -> None:
        self._kept = kept
        self._all = constants
        self._names = dict(constants[module])
        self._modules: dict[str, Constants] = {}

    def visit_Module(self, node: ast.Module) -> ast.AST:
        bound = [(statement, _bindings(statement)) for statement in node.body]
        node.body = [each for each, names in bound if not names or self._kept & set(names)]
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        # A file that stays as source would carry its docstrings to the board.
        is_docstring = isinstance(node.value, ast.Constant)
        return ast.Pass() if is_docstring else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        theirs = self._all.get(node.module or "", {})
        for alias in node.names:
            self._modules[alias.name] = self._all.get(f"{node.module}.{alias.name}", {})
            if alias.name in theirs:
                self._names[alias.name] = theirs[alias.name]
        node.names = [alias for alias in node.names if alias.name not in theirs]
        return node if node.names else None

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._names.get(node.id, node) if isinstance(node.ctx, ast.Load) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        theirs = self._modules.get(node.value.id, {}) if isinstance(node.value, ast.Name) else {}
        return theirs.get(node.attr) or self.generic_visit(node)
