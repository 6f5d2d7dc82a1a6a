"""Settings files, with mistakes answered by name."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from coordinator.errors import InputError, closest

MAX_BYTES = 1_000_000


class Section(BaseModel):
    """The base of a table of settings: frozen, with no unknown key, infinity or NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


S = TypeVar("S", bound=BaseModel)


def read_toml(path: Path, schema: type[S]) -> S:
    """Reads a TOML file into its schema, or refuses it in one line that names the mistake."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, the limit for a settings file")
    try:
        data = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} nests too deeply") from None
    return checked(data, schema, str(path))


def checked(data: dict[str, Any], schema: type[S], source: str) -> S:
    """Validates settings against a schema. A refusal names the `source` and the key."""
    try:
        return schema.model_validate(data)
    except ValidationError as invalid:
        # A misspelt key is the likelier cause of all else.
        error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = [part for part in error["loc"] if isinstance(part, str) and part.strip()]
    name, context = ".".join(keys), error.get("ctx", {})
    if error["type"] == "extra_forbidden":
        valid = list(_section(schema, keys[:-1]).model_fields)
        problem = f"no key '{name}'; the nearest is '{closest(keys[-1], valid)[0]}'"
    elif error["type"] == "literal_error" and isinstance(error["input"], str):
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        nearest = closest(error["input"], choices)[0]
        problem = (
            f"{name} cannot be '{error['input']}'; "
            f"the nearest is '{nearest}' (of {', '.join(choices)})"
        )
    else:
        message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        # Only numbers are repeated: text may be a password.
        given = f" is {error['input']}" if isinstance(error["input"], int | float) else ""
        problem = f"{name}{given * ('password' not in name)}: {message}" if name else message
    raise InputError(f"{source}: {problem}")


def _section(schema: type[BaseModel], keys: list[str]) -> type[BaseModel]:
    for key in keys:
        if key in schema.model_fields:
            schema = _inner(schema.model_fields[key].annotation)[0]
    return schema


def _inner(annotation: Any) -> list[type[BaseModel]]:
    if hasattr(annotation, "model_fields"):
        return [annotation]
    return [found for each in get_args(annotation) for found in _inner(each)]
