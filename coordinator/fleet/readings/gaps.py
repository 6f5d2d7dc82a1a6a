"""What a board's log holds that the ledger lacks, and what neither has any more."""

from coordinator.fleet.readings.intake import possible_minutes
from coordinator.fleet.store.boards import Board
from coordinator.fleet.store.ledger import Cover, Ledger, Span, joined
from edge.protocol import replies
from edge.protocol.signing import Signer

_ASK_NUMBERS = 8191  # two bytes
_ASK_OVERHEAD = 16  # kind, number, the minute up to which readings are released, and tag
_SPAN_BYTES = 8


def extent(ledger: Ledger, board: Board, now: int) -> Span:
    """Returns the UTC minutes from a board's first reading to the last that it reported on."""
    earliest, latest = possible_minutes(board, now)
    told = ledger.covered(board.id, Cover.TOLD)
    until = min(max(board.told, told[-1][1] if told else 0), latest)
    return max(board.born or (told[0][0] if told else until), earliest), until


def wanted(ledger: Ledger, board: Board, now: int) -> list[Span]:
    """Returns the spans to ask a board for: lost reports, and those of a backfill."""
    if board.told > possible_minutes(board, now)[1]:
        return []  # until its clock is mended, its log has other times
    born, until = extent(ledger, board, now)
    start = max(born, board.oldest)
    found = ledger.holes(board.id, Cover.TOLD, start, until)
    if board.exact_until:
        found += ledger.holes(board.id, Cover.EXACT, start, board.exact_until)
    return joined(found)


def gone(ledger: Ledger, board: Board, now: int, is_replaced: bool) -> list[Span]:
    """Returns the spans that were measured, but are neither stored nor in a log to be asked."""
    born, until = extent(ledger, board, now)
    return ledger.holes(board.id, Cover.BOUNDED, born, until if is_replaced else board.oldest)


def renew_ask(board: Board, spans: list[Span], limit_bytes: int) -> None:
    """Gives the board an ask for these spans, under a number that it has not just answered."""
    board.ask = max(board.ask, board.answered) % _ASK_NUMBERS + 1
    board.ask += board.ask == board.answered
    board.asked = as_edges(spans, limit_bytes)


def signed_ask(board: Board) -> bytes:
    """Returns the board's present ask as a frame, signed with its key."""
    return replies.ask(Signer(board.key), board.ask, board.exact_until, board.asked)


def as_edges(spans: list[Span], limit_bytes: int) -> list[int]:
    """Returns the spans' starts and ends as one list, short enough for `limit_bytes`.

    Neighbouring spans are joined, the closest first, until the ask fits.
    """
    most = (limit_bytes - _ASK_OVERHEAD) // _SPAN_BYTES
    by_distance = sorted(range(1, len(spans)), key=lambda i: spans[i - 1][1] - spans[i][0])
    inner = [(spans[i - 1][1], spans[i][0]) for i in sorted(by_distance[: most - 1])]
    return [spans[0][0], *(edge for pair in inner for edge in pair), spans[-1][1]]


def is_within(spans: list[Span], edges: list[int]) -> bool:
    """Returns whether an ask with these edges already covers every span."""
    asked = list(zip(edges[::2], edges[1::2], strict=True))
    return all(any(low <= start and until <= high for low, high in asked) for start, until in spans)
