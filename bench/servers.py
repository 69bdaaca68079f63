"""Starting PostgreSQL and nginx on the loopback address, loading them, and stopping them."""

import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, ClassVar, Iterator, Mapping, Self

from common import NOBODY, WITHOUT_ROOT, WORK, WORKLOADS, Job, ends_within, run, start
from processes import Tree
from programs import Program
from server_programs import NGINX, POSTGRES, PREFIX

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120


def give_away(folder: Path) -> Path:
    """To the user whom the servers run as."""
    if not os.getuid():
        run(f"chown -R {NOBODY}:{NOBODY} .", folder)
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="run-", dir=WORK / "servers") as name:
        folder = Path(name)
        folder.chmod(0o755)
        if not os.getuid() and not all(above.stat().st_mode & 1 for above in folder.parents):
            sys.exit(f"The servers' user cannot reach {WORK}. Set HONE_BENCH_DIR to an open place.")
        yield folder


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@dataclass
class Server(ABC):
    folder: Path
    port: int
    tree: Tree

    program: ClassVar[Program]
    requests: ClassVar[int]  # that take about a second
    stop_signal: ClassVar[int]  # after which every process calls exit()

    @classmethod
    @abstractmethod
    def prepare(cls, folder: Path, port: int, binary: Path, options: str) -> str:
        """Fills the folder, and returns the command that serves from it."""

    @abstractmethod
    def is_ready(self) -> bool:
        """Asks the server's own files, since only they show that the port is this server's."""

    @abstractmethod
    def load(self, requests: int, seed: int = 0) -> Job:
        """So many requests over lasting connections."""

    @abstractmethod
    def traffic(self, seconds: int) -> Job:
        """The same kind of load, for so long."""

    @classmethod
    @contextmanager
    def running(
        cls, binary: Path, env: Mapping[str, str] | None = None, cores: int = 0, options: str = ""
    ) -> Iterator[Self]:
        with scratch() as folder, open(folder / "log", "wb") as log:
            port = free_port()
            job = Job(f"exec {cls.prepare(folder, port, binary, options)}", folder, env)
            with start(job, cores, log).killed_after() as tree:
                server = cls(folder, port, tree)
                server.wait_until(server.is_ready, f"{binary} did not start")
                try:
                    yield server
                finally:
                    # Even after a failure, as a PostgreSQL that is killed leaves shared memory.
                    if tree.keeper.returncode is None:
                        server.stop()

    def fail(self, what: str) -> None:
        sys.exit(f"{what}:\n{(self.folder / 'log').read_text(errors='replace')[-4000:]}")

    def wait_until(self, condition: Callable[[], bool], otherwise: str) -> None:
        end = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if ends_within(self.tree, 0.02) or time.monotonic() > end:
                self.fail(otherwise)

    def stop(self) -> None:
        for pid in self.tree.roots(detached=False):
            os.kill(pid, self.stop_signal)
        if not ends_within(self.tree, PATIENCE_SECONDS) or self.tree.keeper.wait():
            self.fail("The server did not end well")
        # Both servers replace a process that has crashed, and go on.
        log = (self.folder / "log").read_text(errors="replace")
        if "terminated by signal" in log or "exited on signal" in log:
            self.fail("A process of the server crashed")

    def serve(self, load: Job) -> str:
        return run(load.command, load.folder, load.env)


class Postgres(Server):
    program = POSTGRES
    requests = 10_000
    stop_signal = signal.SIGINT

    data = PREFIX.parent / "data"
    # Nine lookups for each transaction that writes, which has seven statements.
    mix = "-c 2 -b select-only@9 -b tpcb-like@1"

    @classmethod
    def make_data(cls, binary: Path) -> None:
        """The cluster that each server gets a copy of."""
        shutil.rmtree(cls.data, ignore_errors=True)
        cls.data.mkdir()
        initdb = f"{WITHOUT_ROOT} {PREFIX}/bin/initdb -U postgres -A trust -E UTF8 --no-locale -N ."
        run(initdb, give_away(cls.data))
        with cls.running(binary) as server:
            server.serve(server.pgbench("-i -s 2"))
            server.stop()
            shutil.rmtree(cls.data)
            (server.folder / "data").rename(cls.data)

    @classmethod
    def prepare(cls, folder: Path, port: int, binary: Path, options: str) -> str:
        run(f"cp -a {cls.data} data", give_away(folder))
        # Without fsync (-F), as time on the disk is not what is measured.
        return f"{WITHOUT_ROOT} {binary} -D data -F -h {HOST} -p {port} -k '' {options}"

    def is_ready(self) -> bool:
        path = self.folder / "data" / "postmaster.pid"
        return path.exists() and "ready" in path.read_text().split()

    def client(self, command: str) -> Job:
        env = {"PGHOST": HOST, "PGHOSTADDR": HOST, "PGPORT": str(self.port)}
        env |= {"PGUSER": "postgres", "PGDATABASE": "postgres"}
        return Job(f"exec {command}", self.folder, env, self.tree)

    def pgbench(self, arguments: str) -> Job:
        return self.client(f"{PREFIX}/bin/pgbench {arguments}")

    def load(self, requests: int, seed: int = 0, more: str = "") -> Job:
        return self.pgbench(f"-n {self.mix} -t {requests // 2} --random-seed={seed} {more}")

    def traffic(self, seconds: int, more: str = "") -> Job:
        return self.pgbench(f"-n {self.mix} -T {seconds} {more}")


class Nginx(Server):
    program = NGINX
    requests = 60_000
    stop_signal = signal.SIGQUIT

    @classmethod
    def prepare(cls, folder: Path, port: int, binary: Path, options: str) -> str:
        shutil.copy(WORKLOADS / "nginx.conf", folder)
        (folder / "port.conf").write_text(f"listen {HOST}:{port};\n")
        (folder / "pages" / "styles").mkdir(parents=True)
        for page in range(1, 21):
            (folder / "pages" / f"{page}.html").write_text("<p>Some text.</p>\n" * 10 * page)
            (folder / "pages" / "styles" / f"{page}.css").write_text("p { margin: 0 }\n" * page)
        run("chmod -R a+rX pages", folder)
        return f"{binary} -p {folder} -c nginx.conf -e stderr {options}"

    def is_ready(self) -> bool:
        return (self.folder / "nginx.pid").exists()

    def wrk(self, requests: int, seconds: int, env: Mapping[str, str] | None = None) -> Job:
        options = f"-t 1 -c 16 -d {seconds} -s {WORKLOADS}/wrk/requests.lua"
        command = f"exec wrk {options} http://{HOST}:{self.port} -- {requests}"
        return Job(command, self.folder, env, self.tree)

    def load(self, requests: int, seed: int = 0) -> Job:
        return self.wrk(requests, 10 * PATIENCE_SECONDS)

    def traffic(self, seconds: int) -> Job:
        return self.wrk(0, seconds, {"UNTIL_TIME_IS_UP": "1"})


SERVERS: dict[str, type[Server]] = {"postgres": Postgres, "nginx": Nginx}
