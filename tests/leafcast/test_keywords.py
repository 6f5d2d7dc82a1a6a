"""Python callers are told of keywords, and those work."""

import ast
import inspect
import re
import threading
from pathlib import Path

import pandas as pd
import pytest

import leafcast
from coordinator.advice import reworded
from coordinator.progress import log
from coordinator.tables.layout import Layout
from leafcast.keywords import in_keywords
from tests import samples
from tests.leafcast.advice.messages import messages

READER = {*vars(Layout()), "month_first", "at"}
PLACES = pd.DataFrame({"lat": [52.5, 52.51, 52.52], "lon": [13.4, 13.41, 13.42]})


def refusal(function, *arguments, **keywords):
    with pytest.raises(leafcast.InputError) as raised:
        function(*arguments, **keywords)
    assert "--" not in str(raised.value)
    return str(raised.value)


def advised(message, name):
    """The first such keyword in the message, as Python would read it."""
    return {name: ast.literal_eval(re.search(rf'\b{name}=("(\\.|[^"])*"|\w+)', message)[1])}


@pytest.mark.parametrize(
    ("columns", "name", "values"),
    [
        ({"count": [5, 6, 7], "volume": [1, 2, 3]}, "value", [5, 6, 7]),
        ({"value": ["1.200", "2.300", "3.400"]}, "thousands", [1200, 2300, 3400]),
        ({"value": [5, 6, 7], "date": ["01/02/2024"] * 3}, "day_first", [5, 6, 7]),
    ],
)
def test_the_readers_advice_can_be_pasted(tmp_path, columns, name, values):
    PLACES.assign(**columns).to_csv(path := tmp_path / "counts.csv", index=False)
    keyword = advised(refusal(leafcast.read_counts, path), name)
    assert list(leafcast.read_counts(path, **keyword)["value"]) == values


def test_a_caller_without_the_keyword_is_sent_to_the_reader():
    counts = PLACES.assign(cars=[5, 6, 7], vans=[1, 2, 3])
    for function in (leafcast.annual, leafcast.GaussianModelTree().fit):
        assert "`read_counts()`" in refusal(function, counts)


def test_each_kind_of_caller_is_told_of_its_own_keywords(tmp_path):
    counts, tree = samples.hourly(), leafcast.GaussianModelTree
    assert refusal(tree(max_bytes=3).fit, counts).startswith("`max_bytes` is 3")
    assert "add paper=True" in refusal(tree(tau=3).fit, counts)
    assert refusal(leafcast.evaluate, counts, folds=1).startswith("`folds` is 1")
    assert "firmware=True" in refusal(leafcast.Fleet.init(tmp_path / "fleet").deploy)
    assert "`Fleet.init(folder=" in refusal(leafcast.Fleet(tmp_path / "none").status)
    assert "gtfs=FEED" in refusal(leafcast.TransitModel.fit, counts)
    assert "`workers`" in refusal(leafcast.running_on(2, "tcp://127.0.0.1:1").__enter__)


def test_notes_name_keywords_too(caplog):
    times = pd.date_range("2024-03-04 00:14", periods=200, freq="15min")
    leafcast.read_counts(PLACES.merge(pd.DataFrame({"time": times}), "cross").assign(value=7))
    assert 'time_marks="start" keeps them' in caplog.text


def test_another_threads_notes_are_not_reworded(caplog):
    with reworded({"old": "new"}):
        log.warning("old here")
        other = threading.Thread(target=log.warning, args=["old there"])
        other.start()
        other.join()
    assert caplog.messages == ["new here", "old there"]


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("x; give --missing=-29 or --missing=none", 'x; give missing="-29" or missing="none"'),
        ("""as with --value 'it'"'"'s $5', or""", """as with value="it's $5", or"""),
        ('give --where "kind=all cars"', 'give where="kind=all cars"'),
        ("x --old copy.csv or a/--sum.csv is empty", "x --old copy.csv or a/--sum.csv is empty"),
        ("sum them with --per 60", "sum them with per=60"),
        ("no column '--sum' for --covariate", "no column '--sum' for `covariates`"),
        ("run `leafcast revoke ID --retire`", "run `Fleet.revoke(ID, retire=True)`"),
        ("start `leafcast broker --port 1883`", "start `leafcast broker --port 1883`"),
    ],
)
def test_wording(said, meant):
    assert in_keywords(said, READER) == meant


def test_no_message_keeps_an_option_or_takes_prose_for_its_value():
    known_values = {"none", "start", "hours", "seconds", "clock"}
    for message in messages():
        if message.path.startswith("coordinator/"):
            worded = in_keywords(message.text.replace("--{}", "--sum").replace("{}", "X"), READER)
            assert "--" not in re.sub("`[^`]*`", "", worded), message
            assert set(re.findall(r'="([a-z\']+)"', worded)) <= known_values, (message, worded)


def test_every_public_name_says_what_it_is_for():
    manual = Path(leafcast.__file__).parents[1].joinpath("docs", "python.md").read_text("utf-8")
    for name in leafcast.__all__:
        assert inspect.getdoc(getattr(leafcast, name)) and name in manual


def test_none_leaves_the_order_of_dates_open():
    counts = PLACES.assign(value=[5, 6, 7], date="01/02/2024")
    assert "day_first=True" in refusal(leafcast.read_counts, counts, month_first=None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"count": "lanes"}, "no keyword 'count'"),  # of journeys
        ({"day_first": "no"}, "True or False"),
        ({"day_first": True, "month_first": True}, "one order"),
        ({"per": "1h"}, "whole minutes"),
        ({"on_roads": True}, "belong to `roads`"),
        ({"value": "AADT"}, "(of lat, lon, value)"),
    ],
)
def test_a_keyword_that_would_be_ignored_or_misread_is_refused(options, words):
    assert words in refusal(leafcast.read_counts, PLACES.assign(value=[5, 6, 7]), **options)


def test_counts_may_be_a_path_but_for_scikit_learns_x(tmp_path):
    samples.history().to_csv(path := str(tmp_path / "counts.csv"), index=False)
    pd.testing.assert_frame_equal(leafcast.annual(path), leafcast.annual(samples.history()))
    assert "`read_counts()`" in refusal(leafcast.GaussianModelTree().fit, path)
