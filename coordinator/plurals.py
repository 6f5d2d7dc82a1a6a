"""Words that agree with a number, for messages and pages."""


def agreeing(count: float, one: str, many: str) -> str:
    """The form that goes with this count, such as "lies" or "lie"."""
    return one if count == 1 else many


def number_of(count: float, one: str, many: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows". Give `many` where an added s does not make it."""
    whole = round(count)
    return f"{whole:,} {agreeing(whole, one, many or one + 's')}"
