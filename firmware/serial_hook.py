"""The supplied hook: one line of JSON for each prediction."""


def on_prediction(utc: int, reading: int | None, mean: float, lower: float, upper: float) -> None:
    last = "null" if reading is None else reading
    form = '{"utc": %d, "reading": %s, "mean": %.1f, "lower": %.1f, "upper": %.1f}'
    print(form % (utc, last, mean, lower, upper))
