"""Writes the pages beside this file from the code. `make reference` runs it."""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import FunctionType
from typing import Any, get_args, get_origin

import tomlkit
from pydantic import BaseModel

import edge
import leafcast
from coordinator.fleet.settings import FleetSettings
from leafcast import cli
from leafcast.commands.layout_options import READS_COUNTS, READS_JOURNEYS
from sim.scenario import Scenario

_GENERATED = "<!-- Generated from the code by `make reference`. -->"
_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}
_FOR_THE_NODE = [("edge.Expert", "levels"), ("edge.Expert", "place")]
_KINDS = {
    "integer": "whole number",
    "number": "number",
    "string": "text",
    "boolean": "true or false",
    "object": "table",
}


def pages() -> dict[str, str]:
    """Each page's text, by its file's name."""
    blocks = {"commands.md": _commands(), "settings.md": _settings(), "python.md": _python()}
    return {name: "\n\n".join([_GENERATED, *each]) + "\n" for name, each in blocks.items()}


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _link(heading: str, text: str = "") -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{text or heading}](#{anchor})"


def _commands() -> Iterator[str]:
    commands = cli.commands()
    shared = {
        heading: [_option(each) for each in commands[name].params if each.name in fields]
        for heading, name, fields in [
            ("Options for reading counts and roads", "import", READS_COUNTS),
            ("Options for reading journeys", "transit fit", READS_JOURNEYS),
        ]
    }
    yield "# Commands"
    yield (
        "`leafcast COMMAND --help` prints the same. A command exits with 0 on success, and with 2 "
        "and one line for bad input.\nIt exits with 1 for a missed budget, an unfinished "
        "deployment or, with `status --health`, an unhealthy node."
    )
    summaries = [[_link(name), each.help.split("\n\n")[0]] for name, each in commands.items()]
    yield _table(["Command", "What it does"], summaries)
    for name, command in commands.items():
        rows = [_option(each) for each in command.params]
        heading, common = max(shared.items(), key=lambda each: sum(row in rows for row in each[1]))
        yield f"## {name}"
        yield inspect.cleandoc(command.help)
        if command.epilog:
            yield "    " + command.epilog.removeprefix("Example: ")
        if own := [row for row in rows if row not in common]:
            yield _table(["Argument or option", "Meaning"], own)
        if taken := [row[0].split()[0].strip("`,") for row in common if row in rows]:
            which = ": `" + "`, `".join(taken) + "`" if len(taken) < len(common) else ""
            some = "these" if which else "all the"
            yield f"It also takes {some} {_link(heading, heading.lower())}{which}."
    for heading, rows in shared.items():
        yield f"## {heading}"
        yield _table(["Option", "Meaning"], rows)


def _option(parameter: Any) -> list[str]:
    flags = [each for each in (*parameter.opts, *parameter.secondary_opts) if each.startswith("-")]
    usage = " ".join(filter(None, [", ".join(flags), parameter.metavar]))
    notes = [parameter.help, *["Required."] * bool(flags and parameter.required)]
    if parameter.default and "Default" not in parameter.help:
        notes.append(f"Default: `{flags[0] if parameter.default is True else parameter.default}`.")
    return [f"`{usage}`", " ".join(notes)]


def _settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Every key of the two kinds of TOML file. [Fleets](../fleet.md) and "
        "[the simulator](../simulator.md) show whole files."
    )
    for heading, schema in (("fleet.toml", FleetSettings), ("Scenarios", Scenario)):
        yield f"## {heading}"
        yield from _section(schema, "", {})


def _section(schema: type[BaseModel], name: str, seen: dict[type, str]) -> Iterator[str]:
    if schema in seen:
        yield f"The keys are those of `{seen[schema]}`."
        return
    seen[schema] = name
    meanings, properties = _attribute_docstrings(schema), schema.model_json_schema()["properties"]
    rows, inner = [], []
    for key, field in schema.model_fields.items():
        kind = _kind(properties[key])
        if (section := _section_in(field.annotation)) and ", or " not in kind:
            path = ".".join(filter(None, [name.strip("[]"), key]))
            path += ".NAME" * (get_origin(field.annotation) is dict)
            inner.append((section, f"[[{path}]]" if "list" in kind else f"[{path}]", meanings[key]))
            continue
        default = field.get_default(call_default_factory=True)
        shown = "required" if field.is_required() else _as_toml(default)
        rows.append([f"`{key}`", kind, shown, meanings.get(key, "")])
    if not name:
        yield inspect.cleandoc(schema.__doc__ or "")
    if rows:
        yield _table(["Key", "Takes", "Default", "Meaning"], rows)
    for section, title, meaning in inner:
        yield f"### `{title}`"
        yield max(inspect.cleandoc(meaning), inspect.getdoc(section) or "", key=len)
        yield from _section(section, title, seen)


def _section_in(annotation: Any) -> Any:
    if hasattr(annotation, "model_fields"):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _as_toml(value: object) -> str:
    return "" if value in (None, "", [], {}) else f"`{tomlkit.item(value).as_string()}`"


def _kind(schema: dict[str, Any]) -> str:
    """A JSON schema in words."""
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return ", or ".join(filter(None, map(_kind, options)))
    if choices := schema.get("enum", [schema["const"]] if "const" in schema else []):
        return ", ".join(map(_as_toml, choices))
    if "$ref" in schema:
        return _KINDS["object"]
    if schema.get("type") == "array":
        return f"list ({_kind(schema.get('items') or schema['prefixItems'][0])})"
    bounds = [f"{words} {schema[key]:,.7g}" for key, words in _BOUNDS.items() if key in schema]
    return ", ".join(filter(None, [_KINDS.get(schema.get("type", "")), *bounds]))


def _attribute_docstrings(schema: type) -> dict[str, str]:
    """The string on the line after each field, in this class or one that it extends."""
    found = {}
    for kind in reversed([each for each in schema.__mro__[:-2] if issubclass(each, BaseModel)]):
        definition: Any = ast.parse(inspect.getsource(kind)).body[0]
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = text
    return found


def _python() -> Iterator[str]:
    yield "# Python names"
    yield "[Python](../python.md) shows how these fit together."
    named = {f"leafcast.{name}": getattr(leafcast, name) for name in leafcast.__all__}
    for name, value in (named | {"edge.Expert": edge.Expert}).items():
        yield f"## {name}"
        yield from _described(name.split(".")[1], value)
        for method, member in vars(value).items() if inspect.isclass(value) else ():
            is_own = isinstance(member, FunctionType | classmethod)  # scikit-learn adds others
            if is_own and not method.startswith("_") and (name, method) not in _FOR_THE_NODE:
                yield f"### {value.__name__}.{method}"
                yield from _described(method, getattr(value, method))


def _described(name: str, value: Any) -> Iterator[str]:
    if value is not leafcast.InputError:
        bare = [
            each.replace(annotation=each.empty)
            for each in inspect.signature(value).parameters.values()
            if each.name != "self"
        ]
        yield f"    {name}{inspect.Signature(bare)}"
    text = re.sub(r"(?m)^>>> ", "    ", inspect.getdoc(value) or "")
    yield re.sub(r"(?m)^(\w+(?:, \w+)*): ", r"- `\1`: ", text)


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, "utf-8", newline="\n")
