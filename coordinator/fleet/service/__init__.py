"""`leafcast serve`: the jobs that keep a fleet going, each in a thread with a store of its own.

All that they must not lose is in the store or on the broker, so any of them may stop at any point.
"""

import os
import subprocess
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread

from filelock import FileLock, Timeout

from coordinator.errors import InputError
from coordinator.fleet import rollout
from coordinator.fleet.folder import SETTINGS, Fleet, open_fleet
from coordinator.fleet.health import fleet_time
from coordinator.fleet.health.alerts import Alerts
from coordinator.fleet.health.problems import Problem, ServiceKind
from coordinator.fleet.lorawan.listener import listening
from coordinator.fleet.operations import utc_now
from coordinator.fleet.radios import networks_in_use
from coordinator.fleet.readings import follower
from coordinator.fleet.rollout import on_disk
from coordinator.fleet.rollout.record import Stage, latest
from coordinator.fleet.service import webhook
from coordinator.fleet.service.watch import Outages, Snapshot, Watch
from coordinator.fleet.settings import WIFI
from coordinator.progress import log

_LOCK, _LOOKED = "serve.lock", "serve.looked"
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 60
_RESTS = 10  # a job that looks at every node rests so many times as long as it worked
_RETRAIN_AGAIN_SECONDS = 3600
_STOP_SECONDS = 5

Steps = Generator[float, None, None]  # a job yields the seconds for which it has nothing to do


class Service:
    """Collects readings, watches the nodes, posts alerts and retrains, for one fleet.

    `snapshot` is its latest view of the fleet. `retrain` is the command for one step of retraining,
    which runs in a process of its own, so that its memory and its failures are its own.
    """

    def __init__(self, folder: Path, url: str | None, retrain: Sequence[str]) -> None:
        self._folder, self._url, self._retrain = folder, url, retrain
        self._stamp = self._files_stamp()
        with open_fleet(folder) as fleet:
            self.settings = fleet.settings
            fleet.address(url)  # refuses what waiting would not mend
        self._stop, self._swept, self._looked = Event(), Event(), Event()
        looked = folder / _LOOKED
        down_since = int(looked.stat().st_mtime) if looked.exists() else utc_now()
        self._outages, self._generation = Outages(down_since, utc_now()), 0
        self._watch = Watch(self._outages)
        self._crash: BaseException | None = None
        self.snapshot = Snapshot(0, [], [], False, None)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Runs the jobs for the length of a `with` block, unless another service has this fleet.

        The block starts after a first try to collect from the broker, once there is a snapshot.
        """
        lock = FileLock(self._folder / _LOCK, timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another `leafcast serve` runs on {self._folder}") from None
        jobs = self._collect, self._listen, self._look, self._tell, self._renew
        threads = [Thread(target=self._keep, args=[job], daemon=True) for job in jobs]
        try:
            for thread in threads:
                thread.start()
            while not self._looked.wait(0.1):
                self.check()
            yield
        finally:
            self._stop.set()
            deadline = time.monotonic() + _STOP_SECONDS
            for thread in filter(Thread.is_alive, threads):
                thread.join(max(deadline - time.monotonic(), 0))
            lock.release()

    def check(self) -> None:
        """Takes up edited settings, and raises what any job died of. Call it now and then."""
        if self._crash:
            raise self._crash
        if self._stamp != (stamp := self._files_stamp()):
            self._stamp = stamp
            try:
                with open_fleet(self._folder) as fleet:
                    for member in fleet.store.members().values():
                        fleet.settings.network_of(member.post)
            except InputError as error:
                log.warning(f"{error}. The service goes on with the settings that it had")
            else:
                self.settings = fleet.settings
                self._generation += 1
                log.warning("the fleet's files have changed, and the service has read them again")

    def _files_stamp(self) -> list[object]:
        """Returns a value that changes when the fleet's settings, code or devices are edited.

        Each deployment writes the device lists anew, so for those only the size counts.
        """
        stamp: list[object] = []
        for pattern in (SETTINGS, "*.py", "devices*.json"):
            for path in sorted(self._folder.glob(pattern)):
                with suppress(OSError):  # an editor may be replacing it
                    stat = path.stat()
                    stamp.append((path, stat.st_size, path.suffix == ".json" or stat.st_mtime_ns))
        return stamp

    def _keep(self, job: Callable[[Fleet], Steps]) -> None:
        """Runs a job, and restarts it after a failure that may pass, such as a full disk."""
        told, pause = "", _PAUSE_SECONDS
        while not self._stop.is_set():
            generation = self._generation
            try:
                with open_fleet(self._folder, self.settings) as fleet, closing(job(fleet)) as steps:
                    for seconds in steps:
                        told, pause = "", _PAUSE_SECONDS
                        if not self._rest(seconds, generation):
                            break
            except (InputError, OSError) as error:
                if told != (told := str(error)):
                    log.warning(told)
                self._rest(pause, generation)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            except BaseException as error:
                self._crash = error
                return

    def _rest(self, seconds: float, generation: int) -> bool:
        """Waits, and returns False if the job should end, to stop or to take new settings."""
        deadline = time.monotonic() + seconds
        while generation == self._generation and (left := deadline - time.monotonic()) > 0:
            if self._stop.wait(min(left, _PAUSE_SECONDS)):
                break
        return generation == self._generation and not self._stop.is_set()

    def _collect(self, fleet: Fleet) -> Steps:
        try:
            for _ in follower.follow(fleet, self._url):
                self._note_connection(None)
                yield 0
        except InputError as error:
            self._note_connection(str(error))
            raise
        self._note_connection(None)
        yield _LONGEST_PAUSE_SECONDS  # no node uses the broker, until `init` adds one

    def _note_connection(self, cause: str | None) -> None:
        self._outages.note(WIFI, cause, utc_now())
        self._swept.set()

    def _listen(self, fleet: Fleet) -> Steps:
        def note(network: str, cause: str | None) -> None:
            self._outages.note(network, cause, utc_now())

        self._outages.keep_only([WIFI, *networks_in_use(fleet)])
        with listening(fleet, self._url, note) as check:
            while True:
                check()
                yield _PAUSE_SECONDS

    def _look(self, fleet: Fleet) -> Steps:
        while not self._swept.wait(0.1):
            yield 0
        while True:
            began = time.monotonic()
            self.snapshot = self._watch.look(fleet, utc_now())
            self._looked.set()
            (self._folder / _LOOKED).touch(0o600)
            yield _rest_after(began)

    def _tell(self, fleet: Fleet) -> Steps:
        alerts, url = Alerts(fleet.store), fleet.settings.serve.webhook
        while True:
            if not url:
                alerts.forget_ended()
            elif alert := alerts.next_untold():
                try:
                    webhook.post(url, fleet.store.id, alert)
                except InputError as error:
                    self._watch.webhook_trouble = str(error)
                    raise
                alerts.mark_told(alert)
            self._watch.webhook_trouble = ""
            yield 0 if url and alert else _PAUSE_SECONDS

    def _renew(self, fleet: Fleet) -> Steps:
        store, alerts = fleet.store, Alerts(fleet.store)
        try:
            on_disk.check(fleet)
        except InputError as error:
            alerts.of_service(ServiceKind.RETRAINING_FAILED, _failure(str(error)), utc_now())
            raise
        while True:
            began = time.monotonic()
            radios = {row.radio for row in self.snapshot.nodes}
            if not radios or any(self._outages.excuses(each, utc_now()) for each in radios):
                # Readings may be waiting, and nodes seem overdue.
                yield _PAUSE_SECONDS
                continue
            is_due = rollout.is_due(store, fleet.settings, fleet_time(store, utc_now()))
            rest, failure = _rest_after(began), self._retrain_once() if is_due else None
            if self._stop.is_set():
                return
            last, withdrawn = latest(store), None
            if last and last.stage == Stage.WITHDRAWN and fleet.settings.retraining.every_days:
                advice = "the nodes go back by themselves; look at them if this recurs"
                withdrawn = Problem(ServiceKind.RELEASE_WITHDRAWN, last.note, advice)
            alerts.of_service(ServiceKind.RETRAINING_FAILED, failure, utc_now())
            alerts.of_service(ServiceKind.RELEASE_WITHDRAWN, withdrawn, utc_now())
            yield _RETRAIN_AGAIN_SECONDS if failure else rest

    def _retrain_once(self) -> Problem | None:
        environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
        with TemporaryFile("w+", encoding="utf-8", errors="replace") as said:
            with subprocess.Popen(self._retrain, stderr=said, env=environment) as process:
                while process.poll() is None:
                    if self._stop.wait(0.2):
                        process.terminate()
            said.seek(0)
            last_line = ["", *said.read().splitlines()][-1]
        if not process.returncode:
            return None
        is_killed = process.returncode not in range(256)  # by a signal, or with a Windows status
        detail = "it was killed, perhaps for lack of memory" if is_killed else last_line
        log.warning(f"retraining failed: {detail}")
        return _failure(detail.removeprefix("leafcast: "))


def _failure(detail: str) -> Problem:
    advice = "mend that, and try `leafcast retrain`; the nodes keep their release"
    return Problem(ServiceKind.RETRAINING_FAILED, detail, advice)


def _rest_after(began: float) -> float:
    return min(max(_RESTS * (time.monotonic() - began), _PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
