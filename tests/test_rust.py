"""Cargo and rustc under `hone build` and `hone optimize`."""

import pytest
from support import need

CARGO = "cargo build --release --offline"
APP = "target/release/app"


@pytest.fixture
def crates(here):
    need("cargo", "rustc")
    for name in ("RUSTFLAGS", "RUSTC_WRAPPER", "CARGO_TARGET_DIR"):
        here.env.pop(name, None)
    return here.copy("crates")


def test_optimize_keeps_the_flags_and_the_wrapper_of_the_user(crates):
    (crates / ".cargo").mkdir()
    (crates / ".cargo/config.toml").write_text('[build]\nrustflags = ["-Cdebug-assertions"]\n')
    crates.script("own", 'echo "$@" >> own.log; exec "$@"')
    crates.env["RUSTC_WRAPPER"] = str(crates / "own")
    result = crates.json(f"optimize --budget 0.2 --build '{CARGO}' --run '{APP} | grep -w checked'")
    assert [(c["built"], c["rejected"]) for c in result["candidates"]] == [(True, False)] * 2
    assert min(c["profile_applied"] for c in result["candidates"]) > 0.999
    assert not crates.is_instrumented(APP)
    assert crates.bytes("own.log").count(b"--crate-name engine") >= 4


def test_cargo_remakes_what_was_built_another_way(crates, there):
    assert "C and C++ was compiled as usual" in crates.hone(f"build --instrument {CARGO}").stderr
    crates.hone(f"run -- {APP}")
    crates.hone("export -o app.hone")
    assert "engine::rule::next" in crates.hone("show app.hone").stdout
    result = crates.use("app.hone", CARGO)
    assert (result["compiled"], result["profile_applied"]) == (3, 1)
    assert result["compiler"].startswith("rustc 1.")
    optimized = crates.bytes(APP)
    assert b".text.hot" in b"".join(p.read_bytes() for p in crates.path.rglob("libengine*.rlib"))

    again = crates.use("app.hone", CARGO)
    assert (again["compiled"], again["profile_applied"]) == (0, 1)
    crates.sh(CARGO)
    assert crates.bytes(APP) != optimized and not crates.is_instrumented(APP)

    there.copy("crates")
    there.use(crates / "app.hone", CARGO)
    assert there.bytes(APP) == optimized


def test_a_project_that_is_built_already_is_told_how_to_clean(crates):
    crates.sh(CARGO)
    assert "cargo clean" in crates.hone(f"optimize --build '{CARGO}' --run {APP}", 1).stderr


def test_bare_rustc_and_the_choice_of_language(crates):
    (crates / "one.rs").write_text('fn main() { for a in std::env::args() { println!("{a}") } }')
    crates.script("compile", "rustc -O -C profile-generate=elsewhere one.rs")
    assert "HONE_RUST=1" in crates.hone("build --instrument -- ./compile", 1).stderr
    crates.env["HONE_RUST"] = "1"
    assert "need Clang" in crates.hone("build --sample -- ./compile", 1).stderr
    assert crates.use(crates.train("./compile", "./one"), "./compile")["profile_applied"] == 1
    assert not crates.is_instrumented("one")


def test_crates_of_an_earlier_version_no_longer_count(crates):
    crates.train(CARGO, APP)
    assert crates.use("profile", CARGO)["profile_applied"] == 1
    crates.sh("echo >> src/main.rs")
    assert crates.use("profile", CARGO)["profile_applied"] == 1
    crates.sh("""sed -i 's/^version = .*/version = "9.0.0"/' $(find . -name Cargo.toml)""")
    crates.hone(f"build --use profile --min-applied 50% -- {CARGO}", 1)


def test_cargo_run_and_a_target_folder_elsewhere(crates, there):
    crates.env["CARGO_TARGET_DIR"] = str(there.path)
    run = "'cargo run -q --release --offline'"
    result = crates.json(f"optimize --no-lto --budget 0.2 --build '{CARGO}' --run {run}")
    assert result["profile_applied"] > 0.999 and not result["candidates"][0]["rejected"]
    assert not there.is_instrumented("release/app")


def test_a_server_that_leaves_no_counts_is_refused(crates):
    (crates / "one.rs").write_text(
        "fn main() { while std::env::args().count() > 1 { std::thread::park() } }"
    )
    options = "--build 'rustc -O one.rs' --serve './one serve' --ready ./one --run ./one"
    assert "handle that signal" in crates.hone(f"optimize {options}", 1).stderr


@pytest.mark.parametrize(
    "options",
    [
        "--emit link=app --emit dep-info=app.d",
        "--emit=dep-info=app.d,link=app",
        "--emit dep-info,link -o app",
        "--emit dep-info=app.d --emit link -o app",
    ],
)
def test_every_way_to_say_what_rustc_emits(crates, options):
    (crates / "one.rs").write_text('fn main() { for a in std::env::args() { println!("{a}") } }')
    build = f"rustc -O one.rs {options}"
    result = crates.use(crates.train(build, "./app"), build)
    assert (result["profile_applied"], result["linked"]) == (1, [str(crates / "app")])
    assert b"one.rs" in crates.bytes("app.d") and b"/proc/" not in crates.bytes("app.d")


@pytest.fixture
def benchmarked(here):
    need("cargo", "rustc")
    here.env.pop("CARGO_TARGET_DIR", None)
    here.sh("mkdir src benches")
    (here / "Cargo.toml").write_text(
        '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
        "[lib]\ntest = false\ndoctest = false\nbench = false\n"
        '[[bin]]\nname = "app"\ntest = false\nbench = false\n'
        '[[bench]]\nname = "b"\nharness = false\ntest = true\n'
    )
    (here / "src/lib.rs").write_text(
        "#[inline(never)] pub fn work(n: u64) -> u64 {"
        " (0..n).filter(|i| std::hint::black_box(i) % 3 == 0).sum() }"
    )
    for name in ("src/main.rs", "benches/b.rs"):
        (here / name).write_text('fn main() { println!("{}", app::work(10000)) }')
    return here


@pytest.mark.parametrize(
    "build, training",
    [
        ("bench --no-run", "bench"),
        ("test --release --no-run", "test --release"),
        ("build --release", "run --release"),
    ],
)
def test_cargo_itself_may_run_the_training(benchmarked, build, training):
    build = f"cargo {build} --offline"
    # The second instrumented build finds everything up to date.
    benchmarked.hone(f"build --instrument -- {build}")
    benchmarked.train(build, f"cargo {training} --offline")
    assert benchmarked.json("show profile")["counts"] > 10000
    assert benchmarked.use("profile", build)["profile_applied"] == 1


def test_training_with_a_target_that_was_not_instrumented_is_refused(benchmarked):
    benchmarked.hone(f"build --instrument -- {CARGO}")
    assert "--no-run" in benchmarked.hone("run -- cargo bench --offline", 1).stderr
