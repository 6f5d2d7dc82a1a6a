"""Advice about a command line that cannot be parsed."""

from tests.leafcast.advice.following import follows, refusal


@follows("; see --help")
def test_help_shows_what_is_missing(leafcast):
    told = refusal(leafcast, "place model -o new.csv")
    assert told.find("'(--.*)'") in told.retry("--help").out
