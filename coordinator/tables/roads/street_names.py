"""How alike two names of a street are, as counters' files and maps spell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from math import log

_LONGEST = 200
# "King St W: Bay St - Yonge St" and "King Street between Bay and Yonge" are on King Street.
_WHERE_ON_IT = re.compile(
    r"[:,;(@]| [-–/] | (?:at|to|between|btwn?|from|near|and|zwischen|entre"
    r"|(?:north|south|east|west|[nsew])(?: of|/o)) "
)


class StreetNames:
    """Compares street names by their words, given all the names on a map.

    Words that many of those share, such as Street, count for little.
    """

    def __init__(self, names: Iterable[str]) -> None:
        distinct = set(names)
        self._uses = Counter(word for name in distinct for word in set(_words(name)))
        self._count = len(distinct)

    def likeness(self, counted: str, mapped: str) -> float:
        """How alike a count's street name and a map's are, from 0 (not at all) to 1."""
        ours, theirs = _words(counted), _words(mapped)
        if not (ours and theirs):
            return 0
        if "".join(ours) == "".join(theirs):
            return 1
        left, shared, apart = list(ours), 0.0, 0.0
        for word in theirs:
            twin = word if word in left else next((w for w in left if _is_short(w, word)), None)
            if twin is None:
                apart += self._weight(word)
            else:
                left.remove(twin)
                shared += 2 * self._weight(word)
        return shared / (shared + apart + sum(map(self._weight, left)))

    def _weight(self, word: str) -> float:
        uses = self._uses[word] or self._count * (len(word) < 3 and word.isalpha()) / 10
        return log((self._count + 2) / (uses + 1))


@lru_cache(2**16)
def _words(name: str) -> tuple[str, ...]:
    street = _WHERE_ON_IT.split(name.casefold()[:_LONGEST], maxsplit=1)[0]
    letters = unicodedata.normalize("NFKD", street)
    plain = "".join(
        each for each in letters if not unicodedata.combining(each) and each not in "'’"
    )
    return tuple(re.findall(r"[^\W_]+", plain))


def _is_short(a: str, b: str) -> bool:
    """Whether one abbreviates the other, as Blvd does Boulevard."""
    short, long = sorted((a, b), key=len)
    letters = iter(long)
    return short.isalpha() and short[0] == long[0] and all(each in letters for each in short)
