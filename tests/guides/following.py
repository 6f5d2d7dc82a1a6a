"""Follows a guide as its reader would. What a fenced block means goes by its language:

- `sh` and `python` are run. One with the comment `# in a second terminal` is left running.
- `text` is an excerpt of what the block before it printed; see `excerpts.py`.
- A block whose first line is a comment with only a file's name is saved under that name.
- All others need hardware or a server, and are skipped.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from coordinator.fleet.brokers.mosquitto import free_port
from tests import interpreters
from tests.guides.excerpts import untrue_lines

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_FILE = r"[\w./-]+\.(?:csv|geojson|gpkg|html|json|leafcast|py|toml|transit|xlsx)"


@contextmanager
def following(text, folder):
    """The body runs at the guide's end, before the second terminals are closed."""
    ports = {usual: str(free_port()) for usual in ("1883", "8080")}
    text = re.sub(r"\b(1883|8080)\b", lambda port: ports[port[0]], text)
    tools = [Path(sys.executable).parent, interpreters.micropython().parent, os.environ["PATH"]]
    settings = {"PATH": os.pathsep.join(map(str, tools)), "PYTHONUNBUFFERED": "1"}
    options = {"cwd": folder, "text": True, "env": os.environ | settings, "stdout": subprocess.PIPE}
    with ExitStack() as running:
        printed = ""
        for language, code in _BLOCK.findall(text):
            if language == "text":
                untrue = untrue_lines(code, printed)
                assert not untrue, "\n".join(["the guide shows:", *untrue, "but got:", printed])
            elif name := re.match(rf"# ({_FILE})\n", code):
                (folder / name[1]).write_text(code, "utf-8")
            elif "# in a second terminal" in code:
                command = ["bash", "-c", f"exec {code}"]
                process = running.enter_context(subprocess.Popen(command, **options))
                running.callback(process.send_signal, signal.SIGINT)
                printed = process.stdout.readline()
                assert "Listening" in printed
            elif language in ("sh", "python"):
                program = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
                done = subprocess.run([*program, code], stderr=subprocess.STDOUT, **options)
                printed = done.stdout
                assert done.returncode == 0, f"exit {done.returncode} from:\n{code}{printed}"
        named = re.findall(rf"`({_FILE})`", _BLOCK.sub("", text))
        absent = [name for name in named if not (folder / name).is_file()]
        assert not absent, f"the guide names files that are not there: {absent}"
        yield
