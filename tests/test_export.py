import re
import shutil
import socket
import zlib

import pytest

from releases import BUILD, add_branches, block_counts, edit, start
from support import HONE, ROOT, Folder, both_families, need


def folders(here, *names):
    return [Folder(here.path.parent / name, here.env["CC"]) for name in names]


def hand_over(source, target, *names):
    for name in names:
        shutil.copy(source / name, target / name)
    shutil.rmtree(source.path)


def counts(folder, profile):
    return folder.json(f"show {profile}")["counts"]


@pytest.mark.parametrize(
    "cc, mode", [("clang-19", "sample"), ("clang-22", "sample"), ("gcc-12", "instrument")]
)
def test_build_serve_and_rebuild_keep_nothing_but_files(here, cc, mode):
    build, serve, rebuild = folders(here, "build", "serve", "rebuild")
    start(build).hone(f"build --{mode} -- {BUILD}")
    assert build.json("export -o maps.hone")["runs"] == 0
    build.sh("strip app")
    hand_over(build, serve, "app", "maps.hone")
    serve.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE=always ./app")
    assert serve.json("add spool maps.hone")["builds"] == 1
    exported = serve.json("export -o app.hone")
    assert (exported["runs"], exported["mapped"]) == (1, 1)
    hand_over(serve, rebuild, "app.hone")
    add_branches(start(rebuild))
    result = rebuild.use("app.hone", BUILD)
    assert result["lost"] == 0 and result["carried"] > 0
    assert block_counts(rebuild, "app.hone")["classify", "common"] == [9000, 9000]


def test_a_program_brings_its_own_map(here, there):
    start(here).hone(f"build --sample -- {BUILD}")
    hand_over(here, there, "app")
    there.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE=always ./app")
    there.hone("add spool")
    assert "no program map" in there.hone("export -o app.hone").stderr
    there.hone("add app")
    assert there.json("export -o app.hone")["mapped"] == 1
    there.sh("rm -r .hone")
    there.env["HONE_SAMPLE"] = "always"
    there.hone("run -- ./app")
    assert there.json("export -o app.hone")["mapped"] == 1


def test_bursts_are_repaired_elsewhere_with_the_carried_prior(here, there):
    start(here).train(BUILD, "./app")
    add_branches(here)
    here.hone(f"build --sample --use profile -- {BUILD}")
    here.hone("export --build 2 -o maps.hone")
    hand_over(here, there, "app", "maps.hone")
    there.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE_RATE=0.2 ./app 50000000")
    there.hone("add maps.hone spool")
    repair = there.json("export -o app.hone")["rectified"]
    assert repair["unmapped"] == 0 and repair["outdated"] == 0


@both_families
def test_a_file_is_a_profile_to_every_command(here, there):
    start(here).train(BUILD, "./app")
    here.hone("export -o app.hone")
    assert here.json("diff profile app.hone")["overlap"] == 1
    here.hone("merge -o thrice app.hone --weight 2:profile")
    assert counts(here, "thrice") == 3 * counts(here, "app.hone")
    hand_over(here, there, "app.hone")
    assert [there.json("add app.hone")["added"] for _ in range(2)] == [1, 0]
    there.hone("merge -o profile")
    add_branches(start(there))
    assert there.use("profile", BUILD)["lost"] == 0


@both_families
def test_the_same_file_gives_the_same_binary_in_any_folder(here, there):
    start(here).train(BUILD, "./app")
    here.hone("export -o app.hone")
    shutil.copy(here / "app.hone", start(there).path)
    for folder in (here, there):
        add_branches(folder)
        assert folder.use("app.hone", BUILD)["carried"] > 0
    assert here.bytes("app") == there.bytes("app")


@both_families
def test_runs_merge_onto_the_newest_build_or_another(here):
    start(here).train(BUILD, "./app", "old")
    add_branches(here)
    here.train(BUILD, "./app 30000", "new")
    merged = here.json("merge -o onto-new")
    assert merged["onto"] == 2 and merged["other_builds"]["lost"] == 0
    assert merged["other_builds"]["carried"] > 0
    assert block_counts(here, "onto-new")["classify", "common"] == [36000, 36000]
    assert here.use("onto-new", BUILD)["exact"] == 1
    assert here.json("export --onto 1 -o onto-old.hone")["onto"] == 1
    assert start(here).use("onto-old.hone", BUILD)["exact"] == 1
    assert block_counts(here, "onto-old.hone")["classify", "common"] == [36000, 36000]
    assert "no build 99" in here.hone("merge --onto 99 -o none", 1).stderr


@both_families
def test_a_build_without_runs_can_be_merged_onto_where_its_map_suffices(here, cc):
    start(here).train(BUILD, "./app")
    add_branches(here)
    here.hone(f"build --instrument -- {BUILD}")
    if "clang" in cc:
        here.hone("merge --onto 2 -o carried")
        assert here.use("carried", BUILD)["exact"] == 1
    else:
        assert "hone run" in here.hone("merge --onto 2 -o carried", 1).stderr


@both_families
def test_a_merge_drops_a_removed_function_and_keeps_another_programs(here):
    start(here).train(BUILD, "./app")
    edit(here, "{twice, negated}", "{twice, twice}")
    edit(here, "static long negated(long x)\n{\n    return -x;\n}\n", "")
    here.copy("single").train("$CC -O2 tally.c -o tally", "./tally")
    here.train(BUILD, "./app")
    assert here.json("merge -o merged")["other_builds"]["lost"] > 0
    names = here.hone("show --top 0 merged").stdout
    assert "churn" in names and "negated" not in names


@both_families
def test_diff_compares_across_versions(here, there):
    add_branches(start(there))
    for folder in (start(here), there):
        folder.train(BUILD, "./app")
        folder.hone("export -o app.hone")
    shutil.copy(here / "app.hone", there / "old.hone")
    result = there.json("diff app.hone old.hone")
    assert result["overlap"] > 0.95 and result["carried"] > 0 and result["functions_changed"] == 0


def test_bad_files_are_refused_with_the_cause(here):
    start(here).hone(f"build --instrument -- {BUILD}")
    here.hone("export -o maps.hone")
    assert "no counts" in here.hone(f"build --use maps.hone -- {BUILD}", 1).stderr
    here.hone("run -- ./app")
    here.hone("export -o app.hone")
    whole = here.bytes("app.hone")
    for contents, cause in [
        (whole[:-9], "offset"),
        (whole[:8] + b"\x07" + whole[9:], "upgrade Hone"),
        (whole[:40] + bytes([whole[40] ^ 1]) + whole[41:], "offset"),
        (whole + whole, "cat"),
    ]:
        (here / "bad.hone").write_bytes(contents)
        for command in (f"build --use bad.hone -- {BUILD}", "add bad.hone", "show bad.hone"):
            message = here.hone(command, 1).stderr
            assert "bad.hone" in message and cause in message
    assert "hone export" in here.hone("merge -o other.hone", 2).stderr


def test_an_empty_store_has_nothing_to_export(here):
    assert "no runs" in here.hone("export -o app.hone", 1).stderr
    assert not here.files()


@pytest.mark.parametrize(
    "cc, version", [("clang-19", 1), ("gcc-12", 1), ("clang-19", 2), ("clang-19", 3)]
)
def test_files_of_each_version_are_read(here, cc, version):
    if version == 3:
        need("llvm-bolt-19")
    add_branches(start(here))
    result = here.use(ROOT / "tests" / "stores" / f"export-{version}-{cc}.hone", BUILD)
    assert result["lost"] == 0 and result["carried"] > 0
    assert [layout["outcome"] for layout in result["layouts"]] == ["carried"] * (version == 3)


def test_maps_reach_a_store_by_way_of_folders_and_shards(here, there):
    start(here).train(BUILD, "./app")
    here.hone(f"build --sample --use profile -- {BUILD}")
    here.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE=always ./app")
    assert here.json("export --maps-only -o maps.hone")["runs"] == 0
    for name in ("maps.hone", "spool"):
        here.sh(f"HONE_DIR='{there / name}.shard' {HONE} add {name}")
    there.hone("add spool.shard maps.hone.shard")
    assert there.json("export -o app.hone")["mapped"] == 1

    shutil.move(here / "maps.hone", here / "spool")
    shutil.rmtree(there / ".hone")
    assert there.json(f"add {here / 'spool'}")["builds"] > 0
    assert there.json(f"add {here.path}")["added"] == 1
    shutil.rmtree(there / ".hone")
    assert there.json(f"add {here.path}")["added"] == 2


def test_a_build_that_was_made_twice_keeps_its_runs_in_another_store(here, there):
    start(here).train(BUILD, "./app")
    here.hone(f"build --instrument -- {BUILD}")
    add_branches(here)
    here.train(BUILD, "./app", "second")
    there.hone(f"add {here / '.hone'}")
    assert there.json("merge -o both")["other_builds"]["carried"] > 0


def test_exported_files_are_blended_with_their_own_maps(here, there):
    for name, prepare in [("old", start), ("new", add_branches)]:
        prepare(here)
        build = here.json(f"build --instrument -- {BUILD}")["build"]
        here.hone("run -- ./app")
        here.hone(f"export --build {build} -o '{there / name}.hone'")
    merged = there.json("merge --method consensus -o both old.hone new.hone")
    assert merged["other_builds"]["carried"] > 0


def test_what_is_left_of_a_run_keeps_only_its_own_weight(here):
    here.write_text_profile("old.proftext", main=[5], hot=[10000])
    (here / "new.proftext").write_text(":ir\nmain\n1\n1\n5\nhot\n2\n1\n10000\n")
    (here / "app.c").write_text("int main(void) { return 0; }")
    here.env["CC"] = "clang-19"
    here.hone("build --instrument -- $CC -O2 app.c -o app")
    here.hone("add old.proftext")
    here.hone("run -- sh -c 'cp new.proftext $HONE_PROFILE_DIR'")
    result = here.hone("merge -o blend")
    assert "a build that the store lacks" in result.stderr
    assert here.json("show --function main blend")["matches"][0]["counts"] < 20


@pytest.mark.parametrize("output", ["spool/*.hraw", ".hone/store.db"])
def test_no_output_replaces_a_spool_file_or_the_store(here, output):
    start(here).hone(f"build --instrument -- {BUILD}")
    here.sh("HONE_PROFILE_DIR=spool ./app")
    here.hone("add spool")
    for command in ("export", "merge spool"):
        assert "would be lost" in here.hone(f"{command} -o {output}", 1).stderr


def all_layers(data):
    """The bytes, and whatever is compressed within them at any depth."""
    found = data
    for header in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", data):
        try:
            found += all_layers(zlib.decompressobj().decompress(data[header.start() :]))
        except zlib.error:
            pass
    return found


@pytest.mark.parametrize("cc, mode", [("clang-19", "sample"), ("gcc-12", "instrument")])
def test_no_secret_of_a_command_is_in_an_export_a_profile_or_a_stamp(here, cc, mode):
    start(here).env["TOKEN"] = "S3CRET-of-the-environment"
    edit(here, "static long negated", "const char *key = KEY;\nstatic long negated")
    build = f"env SIGN=S3CRET-of-make {BUILD} -g -DKEY='\"S3CRET-macro\"' -frandom-seed=S3CRET"
    here.train(build, "env PASSWORD=S3CRET-of-the-run ./app")
    here.hone(f"build --{mode} {'--use profile' * (mode == 'sample')} -- {build}")
    here.hone("export -o app.hone")
    here.hone("export --maps-only -o maps.hone")
    here.sh(
        "objcopy -O binary -j .note.hone.stamp app stamp; find profile -type f | xargs cat >all"
    )
    assert b"S3CRET-macro" in here.bytes("app") and b"S3CRET" in here.bytes(".hone/store.db")
    for name in ("app.hone", "maps.hone", "all", "stamp"):
        contents = all_layers(here.bytes(name))
        assert cc.split("-")[0].encode() in contents
        assert name == "stamp" or b"classify" in contents
        assert b"S3CRET" not in contents and b"-Wall" not in contents
        assert f"run {socket.gethostname()}".encode() not in contents


def test_the_command_that_an_older_file_brought_is_not_exported_again(here):
    older = ROOT / "tests" / "stores" / "export-3-clang-19.hone"
    assert b"-o app" in all_layers(older.read_bytes())
    here.hone(f"add {older}")
    for options in ("", "--maps-only"):
        here.hone(f"export {options} -o again.hone")
        contents = all_layers(here.bytes("again.hone"))
        assert b"classify" in contents and b"-o app" not in contents
