"""Arrays, texts and geometry as compressed text, which static/unpack.js reads."""

import base64
import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

Packed = dict[str, Any]
_STEP_DEGREES = 4e-6  # under half a metre
_LARGE_BYTES = 500_000


def integers(values: ArrayLike) -> Packed:
    """Packs whole numbers of up to 32 bits, as one flat array.

    Signs go to the lowest bit and bytes into planes, so that small numbers leave long runs.
    """
    signed = np.asarray(values).astype("<i4").ravel()
    is_negative = signed < 0
    signed <<= 1  # in place, as a week of a city's roads is 120 MB
    folded = np.invert(signed, out=signed, where=is_negative).view("<u4")
    width = max(1, (int(folded.max(initial=0)).bit_length() + 7) // 8)
    planes = folded.view(np.uint8).reshape(-1, 4)[:, :width].T
    # Looking for repeats in megabytes of noise takes long, and finds nothing but runs.
    strategy = zlib.Z_RLE if planes.size > _LARGE_BYTES else zlib.Z_DEFAULT_STRATEGY
    return {"$integers": _deflated(planes.tobytes(), strategy), "width": width}


def floats(values: ArrayLike) -> Packed:
    """Packs numbers as 64-bit floats, without loss."""
    return {"$floats": _deflated(np.asarray(values, "<f8").tobytes())}


def texts(values: Iterable[str]) -> Packed:
    """Packs strings as a compressed JSON list."""
    return {"$texts": _deflated(json.dumps(list(values)).encode())}


def size(packed: object) -> int:
    """Returns the bytes that packed data takes as JSON."""
    return len(json.dumps(packed))


def geometry(shapes: Any, most_bytes: float) -> Packed:
    """Packs shapes in degrees as runs of vertices, and polygons by their outlines.

    Bends are smoothed until they fit `most_bytes`, but by no more than about 100 m.
    """
    dimensions = shapely.get_dimensions(shapes)
    outlines = np.where(dimensions == 2, shapely.boundary(shapes), shapes)
    for tolerance in _STEP_DEGREES * 3.0 ** np.arange(6):
        simple = shapely.simplify(outlines, tolerance, preserve_topology=False)
        parts, owner = shapely.get_parts(simple, return_index=True)
        steps = np.rint(shapely.get_coordinates(parts) / _STEP_DEGREES)
        packed = {
            "step": _STEP_DEGREES,
            "dimensions": integers(dimensions),
            "parts": integers(np.bincount(owner, minlength=len(shapes))),
            "vertices": integers(shapely.get_num_coordinates(parts)),
            "moves": integers(np.diff(steps, axis=0, prepend=0)),
        }
        if size(packed) <= most_bytes:
            break
    return packed


def _deflated(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    packer = zlib.compressobj(strategy=strategy)
    return base64.b64encode(packer.compress(data) + packer.flush()).decode()
