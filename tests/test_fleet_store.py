"""The store among many: shards, pruning, and writers that fail."""

import random
import socket
import sqlite3
import subprocess
import time

import pytest

from gateway import MAKE, copy_gateway, instrumented, run_traffic
from support import HONE, ROOT, both_families


def listed(folder, options=""):
    return [run["command"] for run in folder.json(f"list {options}")["runs"]]


def assert_whole(folder):
    database = sqlite3.connect(folder / ".hone" / "store.db")
    assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    counts = sum(run["counts"] for run in folder.json("list")["runs"])
    assert folder.json("merge --method sum -o merged")["counts"] == counts


def test_runs_are_selected_by_time_and_host_and_pruned(here):
    for number, age in enumerate(["40 days", "3 days", "1 hour"]):
        here.write_text_profile(f"r{number}", f=[10 + number])
        here.sh(f"touch -d '{age} ago' r{number}")
        here.hone(f"add --host host{number % 2} r{number}")
    assert listed(here, "--since 7d") == ["r1", "r2"]
    assert listed(here, "--since 2001-02-03 --until 1d --host host0") == ["r0"]
    assert here.json("merge --since 2h -o merged")["counts"] == 12
    here.hone("prune", 2)
    assert here.json("prune --older-than 30d --dry-run")["removed"] == 1 and len(listed(here)) == 3
    assert here.json("prune --older-than 30d")["kept"] == 2 and (here / "r0").exists()
    assert_whole(here)
    here.hone("prune --all")
    database = sqlite3.connect(here / ".hone" / "store.db")
    for table in ("runs", "profiles", "profile_files", "sketches"):
        assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_a_bad_file_is_set_aside_until_it_is_sound(here):
    here.write_text_profile("good.proftext", f=[1])
    (here / "bad.profraw").write_bytes(b"")
    here.hone("add .")
    (bad,) = here.json("list")["set_aside"]
    assert bad["path"] == "bad.profraw" and "empty" in bad["reason"]
    assert "Set aside" in here.hone("list").stdout
    here.write_text_profile("bad.profraw", f=[2])
    here.hone("add .")
    assert not here.json("list")["set_aside"]


@both_families
def test_shards_combine_in_any_order_with_their_maps(here, there):
    run_traffic(instrumented(here), "web 100", "video 100")
    here.sh("cp -r .hone shard")
    run_traffic(here, "web 300")
    before = here.bytes("shard/store.db")
    assert there.json(f"add '{here.path}/shard' '{here.path}'")["added"] == 3
    assert there.json(f"add '{here.path}/.hone/store.db'")["unchanged"] == 3
    assert here.json(f"add '{there.path}'")["added"] == 0
    assert here.bytes("shard/store.db") == before
    assert there.json("workloads")["conflicts"] == here.json("workloads")["conflicts"]
    assert there.json("export -o app.hone")["mapped"] == 1


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_an_older_store_is_added_and_left_as_it_is(here, version):
    (here / "old").mkdir()
    database = sqlite3.connect(here / "old" / "store.db")
    database.executescript((ROOT / "tests" / "stores" / f"version-{version}.sql").read_text())
    database.close()
    before = here.bytes("old/store.db")
    assert [here.json("add old")["added"] for _ in range(2)] == [2, 0]
    assert here.bytes("old/store.db") == before
    assert here.json("workloads --build 1")["workloads"][0]["runs"] >= 1


def test_killed_writers_lose_no_acknowledged_run(here):
    pick, acknowledged = random.Random(1), set()
    for wave in range(5):
        names = [f"r{wave}-{writer}" for writer in range(8)]
        for name in names:
            here.write_text_profile(name, **{f"{name}-{n}": [n + 1] for n in range(300)})
        adders = [
            subprocess.Popen([HONE, "add", name], cwd=here.path, env=here.env) for name in names
        ]
        for adder in adders[::2]:
            time.sleep(pick.uniform(0, 0.01))
            adder.kill()
        assert all(adder.wait() == 0 for adder in adders[1::2])
        acknowledged |= {name for name, adder in zip(names, adders) if adder.wait() == 0}
    assert acknowledged <= set(listed(here))
    assert_whole(here)


def test_a_disk_that_takes_no_more_leaves_the_store_whole(here):
    pick = random.Random(1)
    here.write_text_profile("small", f=[1])
    here.write_text_profile("large", f=[pick.getrandbits(40) for _ in range(50000)])
    here.hone("add small")
    blocks = (here / ".hone" / "store.db").stat().st_size // 512 + 16
    assert "store" in here.sh(f"trap '' XFSZ; ulimit -f {blocks}; {HONE} add large", 1).stderr
    assert listed(here) == ["small"]
    assert_whole(here)
    assert here.json("add large")["added"] == 1


def serve(folder, traffic):
    env = dict(
        folder.env, HONE_PROFILE_DIR="spool", HONE_PROFILE_LABEL=traffic, HONE_SAMPLE_RATE="20%"
    )
    with subprocess.Popen(["./gateway", "serve"], cwd=folder.path, env=env, stdout=-1) as server:
        try:
            port = int(server.stdout.readline())
            for _ in range(20):
                with socket.create_connection(("127.0.0.1", port)) as connection:
                    connection.sendall(f"{traffic} 3000".encode())
                    answer = connection.makefile().read()
        finally:
            server.kill()
    return answer


def test_the_production_loop_on_a_server(here, there):
    copy_gateway(here).train(MAKE, "./gateway mail 50", "training")
    here.hone(f"build --sample --use training -- {MAKE}")
    answers = [serve(here, traffic) for traffic in ("web", "video")]
    assert here.json("add spool")["added"] == 2
    survey = here.json("workloads --build 2")
    assert {workload["name"] for workload in survey["workloads"]} == {"web", "video"}
    assert survey["conflicts"] and survey["drift"]["distance"] > 0.2
    here.hone("merge --build 2 --no-rectify -o sampled")
    assert here.json("rectify sampled --train training -o repaired")["unmapped"] == 0
    assert here.json(f"export -o '{copy_gateway(there).path}/app.hone'")["rectified"]
    source = (there / "filter.c").read_text()
    (there / "filter.c").write_text(
        source.replace("    for (size", "if (!count)\nreturn 7;\nfor (size")
    )
    result = there.json(f"build --sample --use app.hone --min-applied 99% -- {MAKE}")
    assert result["carried"] > 0.3
    assert [serve(there, traffic) for traffic in ("web", "video")] == answers
