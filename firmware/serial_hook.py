"""The supplied hook: one line of JSON for each prediction."""


def on_prediction(utc: int, reading: float | None, mean: float, lower: float, upper: float) -> None:
    """Print the coming interval's UTC start, the last reading, and the mean with its 90% bounds."""
    last = "null" if reading is None else reading if isinstance(reading, int) else "%.7g" % reading
    form = '{"utc": %d, "reading": %s, "mean": %.7g, "lower": %.5g, "upper": %.5g}'
    print(form % (utc, last, mean, lower, upper))
