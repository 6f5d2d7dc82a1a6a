"""Writes a release as edits to an earlier one, which edge/pieces.py applies on the node."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from coordinator.model.format.encoding import CRC_BYTES, HEAD_BYTES, sections_of
from edge.protocol import differences
from edge.protocol.manifest import Manifest
from edge.protocol.signing import Signer
from edge.wire import pack_bytes, pack_ints

Edit = tuple[int, int, bytes]  # place, stride or minus the bytes replaced, and data
_EDIT_BYTES = 3  # beside its data; a shorter stretch of equal bytes is sent along
_STRIDES = range(1, 41)  # tables are stored row by row, so a changed column has a stride
_CELL_BYTES = 14  # the head, and the reference point that tells one leaf from another


def difference(
    signer: Signer,
    target: Manifest,
    held: Sequence[Manifest],
    expert: Callable[[bytes], bytes],
) -> bytes:
    """Returns the signed edits that make the release `target` from those that a node holds.

    `held` is the release that the node runs and the one before, as far as they may be used.
    `expert` returns an expert's bytes by its digest.
    """
    blobs = [expert(name) for each in held for name, _ in each.experts]
    parts = [
        pack_bytes(held[0].name()[: differences.BASE_BYTES] if held else b""),
        _packed(_edits(held[0].head() if held else b"", target.head())),
        pack_ints([len(target.experts)]),
    ]
    for new in (expert(name) for name, _ in target.experts):
        akin = [i for i, old in enumerate(blobs) if old[:_CELL_BYTES] == new[:_CELL_BYTES]]
        choices = [(i, blobs[i]) for i in akin] + [(-1, b"")]
        parts.append(min((pack_ints([i]) + _expert_edits(old, new) for i, old in choices), key=len))
    body = b"".join(parts)
    return body + differences.tag(signer, body)


@lru_cache(1024)
def _expert_edits(old: bytes, new: bytes) -> bytes:
    """Section by section, so that one that grows does not put the next out of step."""
    ours, theirs = _parts(old), _parts(new)
    edits, at = [], 0
    for tag in sorted({*ours, *theirs}):
        found = _edits(ours.get(tag, b""), theirs.get(tag, b""))
        edits += [(at + place, stride, data) for place, stride, data in found]
        at += len(theirs.get(tag, b""))
    whole = [(0, -len(old[:-CRC_BYTES]), new[:-CRC_BYTES])]
    return min(_packed(edits), _packed(whole), key=len)


def _parts(blob: bytes) -> dict[int, bytes]:
    """Joined in the order of their keys, they are the expert without its checksum."""
    if not blob or not (sections := sections_of(blob)):
        return {0: blob[:-CRC_BYTES]}
    tagged = {tag: bytes([tag]) + pack_bytes(content) for tag, content in sections.items()}
    return {0: blob[:HEAD_BYTES]} | tagged


def _edits(old: bytes, new: bytes) -> list[Edit]:
    if len(old) == len(new):
        return _overwrites(old, new)
    growth, shorter = len(new) - len(old), min(len(old), len(new))
    same_start = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    same_end = next((i for i in range(shorter) if old[~i] != new[~i]), shorter)
    ways = [[(0, -len(old), new)]]
    for at in {same_start, shorter - same_end}:
        added, dropped = new[at : at + max(growth, 0)], max(-growth, 0)
        resized = old[:at] + added + old[at + dropped :]
        ways.append([(at, -dropped, added), *_overwrites(resized, new)])
    return min(ways, key=lambda edits: len(_packed(edits)))


def _overwrites(old: bytes, new: bytes) -> list[Edit]:
    """From the first byte that differs, take the stride that mends most for its size."""
    differs = (np.frombuffer(old, np.uint8) != np.frombuffer(new, np.uint8)).tolist()
    edits = []
    for start in range(len(new)):
        if differs[start]:
            _, stride, end = min(_run(differs, start, stride) for stride in _STRIDES)
            edits.append((start, stride, data := new[start : end + 1 : stride]))
            differs[start : end + 1 : stride] = [False] * len(data)
    return edits


def _run(differs: list[bool], start: int, stride: int) -> tuple[float, int, int]:
    """Its bytes for each one mended, its stride, and its last place."""
    end, mended = start, 0
    for at in range(start, len(differs), stride):
        if differs[at]:
            end, mended = at, mended + 1
        elif at - end > _EDIT_BYTES * stride:
            break
    return (_EDIT_BYTES + (end - start) // stride + 1) / mended, stride, end


def _packed(edits: Sequence[Edit]) -> bytes:
    places = [0, *(place for place, _, _ in edits)]
    return pack_ints([len(edits)]) + b"".join(
        pack_ints([place - before, stride]) + pack_bytes(data)
        for before, (place, stride, data) in zip(places, edits, strict=False)
    )
