"""The messages in the source that name an option, and the tests that claim them."""

import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[3]
PACKAGES = ("coordinator", "edge", "firmware", "leafcast", "sim")
OPTION = re.compile(r"(?<![\w-])(--[a-z][a-z-]*|-o\b)")
_HELP_CALLS = ("option", "argument", "output", "Option", "Argument", "Typer", "command")


@dataclass(frozen=True)
class Message:
    """`text` has {} for each part that is filled in."""

    path: str
    line: int
    text: str

    def is_in(self, printed):
        return bool(re.search(".*".join(map(re.escape, self.text.split("{}"))), printed))

    def __str__(self):
        return f"{self.path}:{self.line}: {self.text}"


@cache
def messages():
    files = sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    return [
        message
        for path in files
        for message in messages_in(path.read_text("utf-8"), path.relative_to(ROOT).as_posix())
    ]


def messages_in(source, path):
    if not re.search(r"--[a-z{]|\s-o\b|\{option\}", source):
        return []
    return [
        Message(path, node.lineno, text)
        for node in _strings(ast.parse(source))
        if " " in (text := _template(node)) and _names_an_option(node, text)
    ]


def message(claim):
    """The one message that holds these words. They may start with the end of a path and `: `."""
    path, words = claim.split(": ", 1) if re.match(r"\S+\.py: ", claim) else ("", claim)
    found = [each for each in messages() if each.path.endswith(path) and words in each.text]
    assert len(found) == 1, f"{claim!r} must fit one message, but fits {list(map(str, found))}"
    return found[0]


def tests_in(path):
    """Each test's name, with the claims of its `@follows`."""
    return {
        node.name: [
            ast.literal_eval(claim)
            for decorator in node.decorator_list
            if _called(decorator) == "follows"
            for claim in decorator.args
        ]
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
    }


def _strings(node):
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or _called(node) in _HELP_CALLS:
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    parts = ast.iter_child_nodes(node)
    if isinstance(node, ast.JoinedStr):
        yield node
        parts = (each for each in parts if isinstance(each, ast.FormattedValue))
    for part in parts:
        yield from _strings(part)


def _called(node):
    return ast.unparse(node.func).split(".")[-1] if isinstance(node, ast.Call) else None


def _template(node):
    if isinstance(node, ast.Constant):
        return re.sub(r"\{\w+\}", "{}", node.value)  # for str.format
    return "".join(each.value if isinstance(each, ast.Constant) else "{}" for each in node.values)


def _names_an_option(node, text):
    return OPTION.search(text) or "--{}" in text or "{option}" in ast.unparse(node)
