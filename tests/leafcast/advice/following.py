"""Provokes a message on the command line, and does what it says.

@follows("--folds is {}")
def test_folds(leafcast):
    told = refusal(leafcast, "evaluate counts.csv --folds 1")
    assert "Leafcast" in told.retry("--folds", told.find(r"use (\\d+)")).out
"""

import functools
import re
import shlex
from dataclasses import dataclass

import typer

from leafcast import cli
from tests.leafcast.advice.messages import OPTION, message

_QUOTED = re.compile(r"`([^`]+)`")


def follows(*claims, of=None):
    """Marks a test that follows the advice of the messages with these words.

    The test fails unless its `leafcast` printed each of them, and every option in that line is one
    that its command takes. That is the command in backticks, or else the one that ran, or `of`.
    """

    def decorate(test):
        @functools.wraps(test)
        def checked(**fixtures):
            test(**fixtures)
            lines = [
                (ran.words, line)
                for ran in fixtures["leafcast"].history
                for line in (ran.out + ran.err).splitlines()
            ]
            for claimed in map(message, claims):
                got = [(words, line) for words, line in lines if claimed.is_in(line)]
                assert got, f"no command printed {claimed}"
                for words, line in got:
                    assert not foreign_options(line, words, of), f"`{words[0]}` said: {line}"

        return checked

    return decorate


def foreign_options(line, words, of=None):
    """Those that the line names, and the command that they are meant for does not take."""
    own = _options(words) | (_options(of.split()) if of else set())
    foreign = set(OPTION.findall(_QUOTED.sub("", line))) - own
    for quoted in _QUOTED.findall(line):
        taken = own if quoted.startswith("-") else _options(_command_line(quoted))
        foreign |= set(OPTION.findall(quoted)) - taken
    return foreign


def refusal(leafcast, *command):
    """Runs a command that must be refused."""
    ran = leafcast(*command, code=2)
    ran.refused()
    return Advice(leafcast, ran, ran.err.splitlines()[-1])


def note(leafcast, words, *command, code=0):
    """Runs a command that must print a line with these words."""
    ran = leafcast(*command, code=code)
    lines = [line for line in (ran.err + ran.out).splitlines() if words in line]
    assert lines, ran.out + ran.err
    return Advice(leafcast, ran, lines[0])


@dataclass
class Advice:
    leafcast: object
    ran: object
    text: str

    def find(self, pattern):
        """What the message has in the place of the pattern's group; a tuple for several."""
        found = re.search(pattern, self.text)
        assert found, self.text
        return found.groups() if found.re.groups > 1 else found[1]

    def range(self):
        """Both ends of `2 to 1,000`."""
        return [each.replace(",", "") for each in self.find(r"([\d.]+) to (\d[\d,e]*)")]

    def given(self, option):
        """The option with the value that the message gives it, as a shell would split them."""
        return shlex.split(self.find(rf""".*({option}[ =](?:"[^"]*"|'[^']*'|\S*[^\s,;`]))"""))

    def retry(self, *added, without="", instead=None, code=0):
        """The same command with options that the message names. It must not be said again.

        `without` names options to leave out, and `instead` maps words to others.
        """
        words, takes_value = list(self.ran.words), _takes_value(self.ran.words)
        added = [word for each in added for word in _split(each)]
        named = {word.split("=")[0] for word in added if OPTION.match(word)}
        assert named <= set(OPTION.findall(self.text)), f"{named} is not all in: {self.text}"
        for option in without.split():
            at = words.index(option)
            del words[at : at + 1 + takes_value[option]]
        words = [(instead or {}).get(word, word) for word in words]
        ran = self.leafcast(*words, *added, code=code)  # of a repeated option, the last counts
        assert self.text not in (ran.out + ran.err).splitlines(), f"again: {self.text}"
        return ran

    def command(self, which=0):
        """The words of a command that the message has in backticks."""
        return _command_line(_QUOTED.findall(self.text)[which])

    def run(self, *added, which=0, instead=None, code=0):
        """Runs that command. `instead` fills in words such as FILE."""
        words = [(instead or {}).get(word, word) for word in self.command(which)]
        added = [word for each in added for word in _split(each)]
        return self.leafcast(*words, *added, code=code)


def _split(added):
    if isinstance(added, list):
        return added
    return added.split() if isinstance(added, str) and OPTION.match(added) else [str(added)]


def _command_line(quoted):
    return shlex.split(quoted.removeprefix("leafcast "))


@functools.cache
def _top_command():
    return typer.main.get_command(cli.app)


def _takes_value(words):
    command = _top_command()
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    return {"--help": False} | {
        name: not getattr(each, "is_flag", False)
        for each in command.params
        for name in (*each.opts, *each.secondary_opts)
    }


def _options(words):
    return set(_takes_value(words))
