"""leafcast_experts.h: each expert's bytes, and the list that `leafcast_find` searches."""

from coordinator.model.covariates.codings import Coding
from coordinator.model.format.c import literals
from coordinator.model.model import Model

_HEADER = """\
/* The experts of one model. Include this in one source file, or each gets a copy.
 *
 * Besides a position, a query gives:
{inputs}
 */
#ifndef LEAFCAST_EXPERTS_H
#define LEAFCAST_EXPERTS_H

#include "leafcast.h"

/* To keep only some, define this first, such as: #define LEAFCAST_KEEP(leaf) ((leaf) == 0) */
#ifndef LEAFCAST_KEEP
#define LEAFCAST_KEEP(leaf) 1
#endif

{arrays}
static const leafcast_stored leafcast_experts[] = {{
{entries}}};

#define LEAFCAST_EXPERT_COUNT (sizeof leafcast_experts / sizeof leafcast_experts[0])

#endif
"""


def experts_header(model: Model) -> str:
    """The text of a C header that holds every expert, and says what a query must give."""
    arrays, entries = [], []
    for leaf, blob in enumerate(model.experts):
        name, kept = f"leafcast_expert_{leaf}", f"#if LEAFCAST_KEEP({leaf})\n{{}}\n#endif\n"
        arrays.append(
            kept.format(f"static const uint8_t {name}[] LEAFCAST_FLASH ={literals.array(blob)};")
        )
        entries.append(kept.format(f"    {literals.braced([name, len(blob), leaf])},"))
    return _HEADER.format(
        inputs="\n".join(f" *   {line}" for line in _inputs(model) or ["nothing"]),
        arrays="".join(arrays),
        entries="".join(entries),
    )


def _inputs(model: Model) -> list[str]:
    lines = [f"covariates[{i}]: {_described(each)}" for i, each in enumerate(model.codings)]
    if model.has_streets:
        lines.append("street, if it has a name")
    if timing := model.timing:
        lines.append(
            f"minute_of_week and day, in the time zone {literals.in_comment(timing.timezone)}"
        )
        if not timing.sites_by_position:
            lines.append("site, if it was counted")
    return lines


def _described(coding: Coding) -> str:
    classes = ", ".join(literals.in_comment(each) for each in coding.classes if each)
    kind = "a number" if coding.knots else f"a class, such as {classes}"
    return (
        f"{literals.in_comment(coding.name)}, {kind}"
        + "; may be left off the end" * coding.is_optional
    )
