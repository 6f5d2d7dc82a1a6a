"""Every message that names an option has a test that follows its advice."""

import pytest

from tests.leafcast.advice import messages as source
from tests.leafcast.advice.following import follows, foreign_options, refusal

# Where the message does not come out of `leafcast`, so that `@follows` cannot see it.
ELSEWHERE = {
    "which also names those that need a cable": (
        "coordinator/fleet/test_alerts.py::"
        "test_an_edit_is_one_alert_for_many_nodes_and_ends_only_once_they_have_it"
    ),
    "; train --max-bytes {}.": (
        "leafcast/advice/test_simulating.py::test_a_sweep_says_how_to_train_its_model"
    ),
}
NO_ADVICE = {
    "outside the area of the --from model": "it says what was left out, and of which model",
}


def test_every_message_that_names_an_option_is_followed():
    claims = [
        claim
        for path in (source.ROOT / "tests").rglob("test_*.py")
        for claims in source.tests_in(path).values()
        for claim in claims
    ]
    claimed = set(map(source.message, [*claims, *ELSEWHERE, *NO_ADVICE]))
    unclaimed = [str(each) for each in source.messages() if each not in claimed]
    assert not unclaimed, "\n".join(["write a test with @follows for:", *unclaimed])


def test_the_tests_that_are_pointed_at_exist():
    for test in ELSEWHERE.values():
        path, name = test.split("::")
        assert name in source.tests_in(source.ROOT / "tests" / path), test


def test_the_scan_finds_messages_but_no_help():
    code = '''
@app.command(epilog="Example: leafcast x --a")
def x(a: Annotated[int, option("With --b.", "--a")]):
    """Takes --a."""
    run(["--quiet", "a well-known --"])
    note(f"{a} is odd; " "give -o another" f"{' or --b' * a}")
    raise InputError(f"write {option} so" if a else f"add --{name} too")
'''
    assert [each.text for each in source.messages_in(code, "x.py")] == [
        "{} is odd; give -o another{}",
        " or --b",
        "write {} so",
        "add --{} too",
    ]


def test_an_option_of_another_command_is_found():
    line = "give --per or --at, run `leafcast transit fit --gtfs F --tau 3` or `collect --port`"
    assert foreign_options(line, ["train"]) == {"--at", "--tau"}
    assert foreign_options(line, ["train"], of="predict") == {"--tau"}


@pytest.mark.parametrize(
    ("claim", "problem"),
    [("--folds is {}", "no command printed"), ("--folds was {}", "must fit one message")],
)
def test_a_claim_needs_its_message(leafcast, claim, problem):
    case = follows(claim)(lambda leafcast: refusal(leafcast, "info nothing"))
    with pytest.raises(AssertionError, match=problem):
        case(leafcast=leafcast)
