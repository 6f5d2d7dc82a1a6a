"""Messages in Python's words: `value="AADT"`, where the command line says `--value AADT`."""

import functools
import inspect
import json
import re
import shlex
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from coordinator.advice import fitted, reworded_by

C = TypeVar("C", bound=Callable[..., Any])

# Words that follow an option in a sentence, and are not its value.
_PROSE = """a an and another belong belongs can describe gives if in is keeps knows model moves must
needs not one or reads settles starts supplies takes that to was with does""".split()  # noqa: SIM905
_NUMBERS = {"per", "max_bytes", "workers", "n_jobs"}
_PLACEHOLDERS = {"FILE", "FEED", "COL", "ID"}
# The first that the caller takes, or else the last.
_KEYWORDS = {
    "covariate": ["covariates"],
    "fleet": ["folder"],
    "from": ["retrained"],
    "roads": ["path", "roads"],
    "workers": ["n_jobs", "workers"],
}
_CALLS = {
    "import": "read_counts",
    "train": "GaussianModelTree",
    **{verb: f"Fleet.{verb}" for verb in ("init", "deploy", "collect", "revoke", "status")},
}
_ONLY_IN_A_SHELL = "--follow"
_QUOTED = r"""(?:"[^"\\]*"|'[^']*')+"""  # as `errors.quoted` writes a value
_OPTION = (
    r"(?<![\w\"'=/\\.-])--([a-z][a-z-]*)"
    rf"""(?:([ =])({_QUOTED}|[.,](?=[ ,;]|$)|(?!--)\S*[^\s,;`)]))?"""
)


def in_keywords(message: str, keywords: Collection[str]) -> str:
    """A message for the command line, as one for a caller who has these keywords."""
    at_hand = {name.replace("_", "-"): name.replace("_", "-") for name in keywords}
    message = re.sub(r"(?<=the\s)--from\b", "earlier", message)
    parts = re.split("(`[^`]*`)", fitted(message, at_hand))
    return "".join(
        _call(part) if i % 2 and part[1] != "-" else _with_keywords(part, keywords)
        for i, part in enumerate(parts)
    )


def public(options: Collection[str] = ()) -> Callable[[C], C]:
    """Has the errors and notes of a function, or of a class's methods, name their own keywords.

    `options` are the fields of `Layout` that a parameter `**options` takes.
    """

    def decorate(target: Any) -> Any:
        if not inspect.isclass(target):
            return _worded(target, options)
        own = inspect.signature(target).parameters
        for name, member in list(vars(target).items()):
            if isinstance(member, classmethod):
                setattr(target, name, classmethod(_worded(member.__func__, options, own)))
            elif inspect.isfunction(member) and not name.startswith("_"):
                setattr(target, name, _worded(member, options, own))
        return target

    return decorate


def _worded(
    function: Callable[..., Any], options: Collection[str], more: Collection[str] = ()
) -> Callable[..., Any]:
    keywords = {*inspect.signature(function).parameters, *more}
    if "options" in keywords:
        keywords |= {*options, "month_first"}

    @functools.wraps(function)
    def worded(*arguments: Any, **named: Any) -> Any:
        with reworded_by(lambda message: in_keywords(message, keywords)):
            return function(*arguments, **named)

    return worded


@functools.cache
def _options() -> dict[str, bool]:
    """Each option of the command line, without its dashes, and whether it is a switch."""
    from leafcast.cli import commands

    return {
        flag[2:]: each.is_flag
        for command in commands().values()
        for each in command.params
        for flag in (*each.opts, *each.secondary_opts)
        if flag.startswith("--")
    }


def _with_keywords(text: str, keywords: Collection[str] = ()) -> str:
    return re.sub(_OPTION, lambda found: _keyword(found, keywords), text)


def _keyword(found: re.Match[str], keywords: Collection[str]) -> str:
    flag, joint, value = found.groups("")
    if flag not in _options():  # part of a user's own text, such as a file's name
        return found[0]
    names = _KEYWORDS.get(flag, [flag.replace("-", "_")])
    name = next((each for each in names if each in keywords), names[-1])
    if _options()[flag]:
        return f"{name}=True{joint}{value}"
    if not value or (joint == " " and value in _PROSE):
        return f"`{name}`{joint}{value}"
    if re.fullmatch(_QUOTED, value):
        value = "".join(shlex.split(value))
    is_bare = value in _PLACEHOLDERS or (name in _NUMBERS and value.isdigit())
    return f"{name}={value if is_bare else json.dumps(value, ensure_ascii=False)}"


def _call(quoted: str) -> str:
    """A command in backticks as a call, if Python has one. Else it is there for a shell to run."""
    verb, _, rest = quoted.strip("`").removeprefix("leafcast ").partition(" ")
    # No one call both trains and saves a model.
    if verb not in _CALLS or _ONLY_IN_A_SHELL in rest or (verb, rest) == ("train", ""):
        return quoted
    arguments = map(_with_keywords, re.split(" (?=--)", rest))
    listed = re.sub("`(.*?)`", r"\1=...", ", ".join(arguments))
    return f"`{_CALLS[verb]}({listed})`"
