"""Servers under `hone optimize` and `hone bench`, judged by a figure that their load prints."""

import os
import shlex
import signal
import subprocess
import time

import pytest
from support import HONE, both_families

ASK = "'./server ask'"
OPTIMIZE = f"optimize --no-lto --build 'bin/cc -O2 server.c -o server' --ready {ASK} --run {ASK}"


@pytest.fixture
def service(here):
    return here.copy("service").marking_compiler()


@both_families
def test_the_figure_decides(service, cc):
    result = service.json(f"{OPTIMIZE} --serve './server 100 150' --higher Figure")
    assert (result["kept"], result["profile_applied"]) == ("pgo", 1)
    assert result["speedup"] == pytest.approx(1.5) and result["figures"] == [100, 150]
    assert result["output_compared"]
    assert result["metric"] == {"pattern": "Figure", "better": "higher"}
    service.sh("./server ask", status=1)

    result = service.json(f"{OPTIMIZE} --serve './server 100 150' --lower Figure")
    assert (result["kept"], result["verdict"]) == ("plain", "slower")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("2 wrong", "(stdout)"),
        ("2 crash", "server"),
        ("none", "no figure"),
        ("2 log", "(server output)"),
        ("2 log >> access.log", "(access.log)"),
    ],
)
def test_a_server_that_misbehaves_is_rejected(service, arguments, cause):
    result = service.json(f"{OPTIMIZE} --serve './server 1 {arguments}' --higher Figure")
    assert result["kept"] == "plain" and cause in result["candidates"][0]["reason"]


def test_bench_takes_two_servers_and_one_load(service):
    service.sh("$CC server.c -o server")
    servers = "--serve 'sleep 0.03; ./server 1.2ms 0' --serve 'cd . && ./server 600us 0; true'"
    result = service.json(f"bench {servers} --ready {ASK} --lower Figure: {ASK}")
    assert result["speedup"] == pytest.approx(2) and result["verdict"] == "faster"
    service.sh("./server ask", status=1)


@pytest.mark.parametrize(
    "pattern, output, figure",
    [
        ("Requests/sec:", "Requests/sec:  12,345.5", 12345.5),
        ("99%", "50% 1ms\n99% 2.5 ms\nDone in 3", 0.0025),
        ("([0-9.]+k?) requests", "SET: 1 requests\rSET: 2.5k requests", 2500),
        ("rate", "rate.....: 1e3 keys", 1000),
        ("p99=", "p99=.5,p100=9", 0.5),
        ("SET,([0-9]+),", "SET,81300,125", 81300),
        ("rate", "rate 950 msg/s", 950),
        ("rate", "rate 1.1 Mops/s", 1.1e6),
        ("rate", "rate 2MiB/s", 2 * 2**20),
        ("max", "max 1.5m\nmax is above", 90),
        ("Requests/sec:", "Requests/sec: \x1b[32m1234\x1b[0m", 1234),
        ("^rate: ([0-9]+)$", "\x1b[1;38:5:208mrate\x1b(B\x1b[m: \u009b1m77\x0f\x1b[K", 77),
        ("p99", "p99 \x1b[1m2.5\x1b[0m ms", 0.0025),
        ("rate", "rate \x1b]8;;file:///9\x1b\\42\x1b]8;;\a\x1b]0;rate 5\a", 42),
        ("rate", "rate 1\x1b[2K\x1b[1Grate 2\x1b[1A\x1b[?25hrate 3\r      \r", 3),
        ("rate", "rate 100\b\b\b250\x1b[3D375", 375),
        ("rate", "rate \x1b7100\x1b8900\n", 900),
        ("rate", "rate 5\x1b[20G6\x1b[", 5),
        ("rate", "\0rate 4\b42\b2", 42),
    ],
)
def test_figures_are_read_as_load_tools_print_them(here, pattern, output, figure):
    (here / "output").write_bytes(output.encode())
    result = here.json(f"bench --higher {shlex.quote(pattern)} 'cat output' 'cat output >&2'")
    assert result["figures"] == pytest.approx([figure, figure])


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("--serve 'echo no port; exit 3' --ready false", 1, "| no port"),
        ("--serve true --ready false", 1, "ended before it was ready"),
        (
            "--serve '(sh -c \"sleep .1; kill -SEGV \\$\\$\" &); sleep 9' --ready 'sleep .5'",
            1,
            "failed",
        ),
        ("--serve 'sleep 100' --ready false --ready-timeout 0.1", 1, "not ready in time"),
        ("--serve 'sleep 100' --ready true --budget 0.1", 0, "before the server has started"),
        ("--higher rate", 1, "printed no figure"),
        ("--higher '('", 2, "regular expression"),
        ("--serve true", 2, "--ready"),
    ],
)
def test_what_goes_wrong_is_named(here, arguments, status, message):
    here.env["TMPDIR"] = str(here.path)
    assert message in here.hone(f"bench {arguments} true true", status).stderr


def test_a_last_figure_of_zero_is_none(here):
    assert "no figure" in here.hone("bench --higher rate 'echo rate 5; echo rate 0' true", 1).stderr


@pytest.mark.parametrize("start", ["timeout 99 {}; true", "setsid -f {}"])
def test_a_server_that_leaves_its_group_is_stopped(service, start):
    service.sh("$CC server.c -o server")
    servers = " ".join(f"--serve '{start.format(f'./server {n} 0')}'" for n in (100, 200))
    assert service.json(f"bench {servers} --ready {ASK} --higher Figure {ASK}")["figures"] == [
        100,
        200,
    ]
    service.sh("./server ask", status=1)


def test_a_daemon_is_found_where_the_kernel_lists_no_children(service):
    (service / "hide.c").write_text(
        "#include <fcntl.h>\n#include <string.h>\n"
        "int open(const char *path, int flags, ...) {"
        ' return openat(AT_FDCWD, strstr(path, "/children") ? "" : path, flags, 0666); }'
    )
    service.sh("$CC server.c -o server && $CC -shared -fPIC hide.c -o hide.so")
    service.env.update(LD_PRELOAD=str(service / "hide.so"), ASAN_OPTIONS="verify_asan_link_order=0")
    service.hone(
        f"bench --serve 'setsid -f ./server 1 0' --ready {ASK} --higher Figure {ASK} {ASK}"
    )
    service.sh("./server ask", status=1)


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_server_ends_with_hone(service, number, status):
    service.sh("$CC server.c -o server")
    load = "'echo $$ > load; touch on; sleep 100'"
    arguments = shlex.split(f"bench --serve './server 1 1' --ready {ASK} {load} true")
    process = subprocess.Popen([HONE, *arguments], cwd=service.path, stderr=subprocess.PIPE)
    while not (service / "on").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(number)
    process.communicate(timeout=60)
    assert process.returncode == status
    assert not os.path.exists(f"/proc/{int(service.bytes('load'))}")
    service.sh("./server ask", status=1)
