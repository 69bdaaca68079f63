"""One collector for all that descends from a program."""

import shutil
import subprocess

import pytest
from hosts import FLAGS, NOBODY, Running, as_root, both_modes, build, calls, files, function
from hosts import headers, shown, targets
from spool_file import THREADED

as_nobody = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"


def in_container(folder, command):
    if subprocess.run("unshare -pf --mount-proc true", shell=True).returncode:
        pytest.skip("process namespaces are not allowed")
    return folder.sh(f"unshare -pf --mount-proc {command}")


def test_any_number_of_processes_share_one_file(host):
    loop = "for i in $(seq 40); do ./host work; done"
    host.sh(f"./host {'child work end ' * 100} 'shell={loop}'")
    assert len(files(host)) == 1 and calls(host, "spool") == 1400
    assert targets(host, "spool", "serve") == {"common": 12600, "rare": 1400}


def test_children_that_live_for_30_ms_are_sampled_at_the_usual_rate(host):
    host.sh("HONE_SAMPLE=on ./host spinners=100")
    [header] = headers(host)
    assert header["bursts"] > 0 and calls(host, "spool") > 0


def test_a_file_holds_only_what_ran(host):
    unused = "".join(f"int unused{i}(int x) {{ return x > {i} ? x : 9; }}\n" for i in range(800))
    (host / "unused.c").write_text(unused)
    build(host, "sample", f"$CC {FLAGS} host.c unused.c -o host")
    host.sh("HONE_SAMPLE=on HONE_SAMPLE_RATE=20% ./host spin=100")
    assert files(host)[0].stat().st_size < 4000


@pytest.mark.parametrize("mode", ["instrument"])
def test_instrumented_children_lose_no_updates_to_each_other(host, mode):
    host.sh("./host children=70")
    assert calls(host, "spool") == 700
    raced = [bool(header["flags"] & THREADED) for header in headers(host)]
    assert (len(raced), sum(raced)) == (64, 7)


@both_modes
def test_a_program_that_starts_again_without_its_environment_is_counted(host, mode):
    host.sh("HONE_PROFILE_LABEL=web ./host work again=./host work fork again=./host work")
    assert calls(host, "spool") == 30 and {header["label"] for header in headers(host)} == {"web"}


def test_so_are_its_libraries(host):
    build(host, "sample", f"$CC {FLAGS} host.c -Wl,--no-as-needed ./plug.so -o host")
    host.sh("./host again=./host visit=./plug.so")
    assert targets(host, "spool", "plug") == {"rare": 7}


def test_a_daemon_outlives_the_process_that_started_it(host):
    with Running(host, "./host work detach poll=400 fork again=./host work meet"):
        assert calls(host, "spool") == 20
    assert [path.suffix for path in files(host)] == [".hraw"]


def test_the_tree_goes_on_while_only_plain_descendants_are_left(host):
    host.script("later", "sleep 0.5; exec ./host work meet")
    with Running(host, "./host work detach again=./later"):
        assert calls(host, "spool") == 20


def test_a_descendant_with_other_settings_has_its_own_collector(host):
    host.sh("./host work 'shell=HONE_PROFILE_DIR=other ./host work again=./host work' work work")
    assert (calls(host, "spool"), calls(host, "other")) == (30, 20)


def test_requests_hold_only_for_the_process_that_made_them(host):
    suspends, stops, labels = "suspend work", "work stop work", "label=x work"
    host.sh(f"./host child {suspends} end work child {stops} end work child {labels} end work")
    by_label = {"": 0, "x": 0}
    for path, header in zip(files(host), headers(host)):
        by_label[header["label"]] += sum(function(host, path, "rare")["counters"])
    assert by_label == {"": 40, "x": 10}


@as_root
@both_modes
def test_workers_that_give_up_root_in_a_jail_are_counted(host, mode):
    (host / "jail").mkdir()
    host.sh(f"./host child chroot=jail setuid={NOBODY} work fork work flush work end work")
    assert calls(host, "spool") == 40 and not list((host / "jail").iterdir())


@as_root
@pytest.mark.parametrize("first", ["", "fork", "detach fork"])
def test_so_are_programs_that_they_start(host, first):
    with Running(host, f"./host {first} setuid={NOBODY} again=./host work meet"):
        assert calls(host, "spool") == 10


@as_root
def test_a_static_program_that_starts_in_a_jail_is_counted(host):
    (host / "jail").mkdir()
    build(host, "sample", f"$CC {FLAGS} -static -DALONE host.c -o jail/host")
    host.sh("./host chroot=jail again=/host work")
    assert calls(host, "spool") == 10


@as_root
def test_another_user_cannot_join_by_copying_the_token(host):
    with Running(host, "./host work meet") as running:
        limits = host.sh(f"prlimit -p {running.pid} --locks --noheadings -o SOFT").stdout
        host.sh(f"env -i prlimit --locks={limits.strip()}: {as_nobody} ./host flush", status=3)
        host.sh(f"env -i prlimit --locks={limits.strip()}: ./host work flush")
    assert calls(host, "spool") == 20


@as_root
def test_a_spool_that_cannot_be_written_is_reported_and_then_filled(host):
    host.sh("mkdir -m 755 spool")
    with Running(host, f"{as_nobody} ./host work meet work"):
        assert "cannot create files" in host.hone("add spool", status=1).stderr
        shutil.chown(host / "spool", NOBODY)
    assert calls(host, "spool") == 20


def test_a_subreaper_gets_no_child_that_it_did_not_make(host):
    host.sh(f"$CC {FLAGS} host.c -o plain")
    settings = "HONE_PROFILE_DIR=spool HONE_SAMPLE=always"
    host.sh(f"./plain adopt again=/usr/bin/env {settings} ./host childless work")
    assert calls(host, "spool") == 10


@both_modes
def test_a_containers_first_process_has_no_child_and_loses_nothing(host, mode):
    assert shown(in_container(host, "./host childless work show=Pid")) == ["1"]
    assert [path.suffix for path in files(host)] == [".hraw"] and calls(host, "spool") == 10


@both_modes
def test_exact_counts_are_saved_before_a_containers_launcher_ends(host, mode):
    in_container(host, "sh -c 'sh -c \"./host work; true\"; true'")
    assert calls(host, "spool") == 10


@both_modes
def test_a_first_process_saves_its_childrens_counts_and_survives_a_sudden_end(host, mode):
    in_container(host, "./host child work end 'shell=./host work' work")
    assert calls(host, "spool") == 30
    in_container(host, "./host work poll=500 exit")
    assert calls(host, "spool") == 40


def test_a_collector_that_is_out_of_descriptors_says_so(host):
    many = "for i in $(seq 40); do env -i ./host poll=1500 & done; wait"
    host.sh(f"ulimit -n 30; ./host work 'shell={many}'")
    assert "could not take it in" in host.hone("show spool").stderr and calls(host, "spool") == 10


@pytest.mark.parametrize("mode", ["instrument"])
def test_a_childs_reset_spares_the_counts_of_others(host, mode):
    (host / "resets.c").write_text(
        "#include <stdlib.h>\n#include <sys/wait.h>\n#include <unistd.h>\n"
        "void __llvm_profile_reset_counters(void);\n"
        "volatile int sink;\n"
        "__attribute__((noinline)) void rare(void) { sink++; }\n"
        "int main(void) {\n"
        "    for (int i = 0; i < 100; i++, wait(0))\n"
        "        if (!fork()) __llvm_profile_reset_counters(), rare(), exit(0);\n"
        "}\n"
    )
    build(host, "instrument", "$CC -O2 resets.c")
    host.sh("./a.out")
    assert calls(host, "spool") == 100


def test_it_does_not_become_the_first_process_of_the_hosts_namespace(host):
    in_container(host, "unshare -p ./host fork work")
    assert [path.name.split("-")[1] for path in (host / "spool").iterdir()] == ["start.hlost"]
