"""Whatever drives a link, and whichever linker it uses, it works and counts."""

import pytest
from support import HONE, both_families, need, need_plugin

CALLS = 777
WORK = "int work(int x) { return x * 5; }\n"
MAIN = f"""int work(int);
int main(void) {{ int s = 0; for (int i = 0; i < {CALLS}; i++) s += work(i); return s == 1; }}
"""
FORTRAN = f"""program p
  use iso_c_binding
  interface
    integer(c_int) function work(x) bind(c)
      import; integer(c_int), value :: x
    end function
  end interface
  if (sum([(work(i), i = 1, {CALLS})]) == 1) stop 1
end
"""
RUST = f"""extern "C" {{ fn work(x: i32) -> i32; }}
fn main() {{ assert!((0..{CALLS}).map(|i| unsafe {{ work(i) }}).sum::<i32>() != 1); }}
"""
FILES = "$(for f in {}; do gcc -print-file-name=$f; done)"
START = f"-dynamic-linker /lib64/ld-linux-x86-64.so.2 {FILES.format('crt1.o crti.o')}"
LIBC = f"-L$(dirname {FILES.format('libc.so')}) -lc {FILES.format('crtn.o')}"
LINKS = {
    "gfortran": "gfortran -O2 main.f90 work.o -o app",
    "gfortran-static": "gfortran -static -O2 main.f90 -L. -lwork -o app",
    "rustc": "rustc -O main.rs -L . -l static=work -o app",
    "ld": f"ld {START} main.o work.o {LIBC} -o app",
    "ld-shared": "ld -shared work.o -o w.so && $CC main.o ./w.so -o app",
    "ld-partial": "ld -r work.o other.o -o all.o && $CC main.o all.o -o app",
    "mold": "$CC -fuse-ld=mold main.o libwork.a -o app",
    "ld-response-file": "echo main.o work.o >list && $CC -Wl,@list -o app",
    "ld-named-libc": "$CC -nodefaultlibs main.o work.o -Wl,-l,c -o app",
    "gcc-11": "gcc-11 main.o thin.a -o app",
    "clang-14": "clang-14 main.o work.o -o app",
}


def write_project(here, link):
    files = {"work.c": WORK, "main.c": MAIN, "main.f90": FORTRAN, "main.rs": RUST}
    files["other.s"] = '.section .note.GNU-stack,"",@progbits\n.text\n.globl other\nother: ret\n'
    for name, text in files.items():
        (here / name).write_text(text)
    here.script(
        "build",
        "set -e; rm -f *.a; $CC -O2 -fPIC -c work.c main.c other.s\n"
        f"ar rcs libwork.a work.o; ar rcsT thin.a work.o\n{link}",
    )


def entries(here, name):
    """The function has one counter."""
    (match,) = here.json(f"show --function {name} profile")["matches"]
    return match["counts"]


@both_families
@pytest.mark.parametrize("driver", LINKS)
def test_any_driver_links_code_that_counts(here, driver):
    need(driver if driver[-1].isdigit() else driver.split("-")[0])
    write_project(here, LINKS[driver])
    here.train("./build", "./app")
    assert entries(here, "work") == CALLS
    assert here.use("profile", "./build")["profile_applied"] == 1
    here.hone("build --use profile --lto -- ./build")
    here.sh("./app")
    assert here.json("show app")["built"] == "optimized"


@pytest.mark.parametrize("driver", ["gfortran", "rustc", "ld", "ld-shared", "mold"])
def test_any_driver_links_sampled_code(here, driver):
    need(driver.split("-")[0])
    write_project(here, LINKS[driver])
    here.hone("build --sample -- ./build")
    here.sh(f"HONE_SAMPLE=always {HONE} run -o profile -- ./app")
    assert entries(here, "work") == CALLS


@pytest.mark.parametrize(
    "first, second", [("clang-14", "clang-19"), ("gcc-11", "gcc-12"), ("gcc-12", "clang-19")]
)
def test_unlike_compilers_in_one_link_are_refused_by_name(here, first, second):
    need(first, second)
    write_project(here, "")
    build = f"{first} -O2 -c work.c && ar rc w.a work.o && {second} -O2 main.c w.a -o app"
    said = here.hone(f"build --instrument -- sh -c '{build}'", status=1).stderr
    assert f"main.c from {second.replace('-', ' ')}" in said
    assert f"w.a(work.o) from {first.replace('-', ' ')}" in said


def calls_work(here, program):
    main = here.sh(f"objdump --disassemble=main {program}").stdout
    return "<work>" in main


@pytest.mark.parametrize(
    "cc, linker",
    [(cc, ld) for cc in ("clang-14", "clang-19") for ld in ("bfd", "gold", "lld", "mold")]
    + [("clang-22", "bfd"), ("gcc-12", "bfd"), ("gcc-12", "mold"), ("gcc-16", "bfd")],
)
def test_lto_keeps_the_linker_and_objects_that_link_without_it(here, linker):
    need("ld.lld-19" if linker == "lld" else f"ld.{linker}")
    links = {"app": "work.o", "regular": "-L. -lwork", "thin": "thin.a"}
    links["whole"] = "-Wl,--whole-archive,libwork.a,--no-whole-archive"
    links["passed"] = "-Xlinker work.o"
    write_project(
        here,
        "\n".join(
            f"$CC -O2 -fuse-ld={linker} main.o {files} -o {to}" for to, files in links.items()
        ),
    )
    here.hone("build --lto -- ./build")
    for program in links:
        here.sh(f"./{program}")
        assert not calls_work(here, program)
    here.sh(f"$CC -fuse-ld={linker} main.o libwork.a -o plain && ./plain")
    assert calls_work(here, "plain")


def test_lto_leaves_the_default_linker_to_read_the_version_script(here):
    write_project(here, "")
    (here / "api.c").write_text("int work(int); int api(int x) { return work(x); }")
    (here / "api.map").write_text("{ global: api; local:*; };")
    link = "$CC -O2 -shared -fPIC api.c work.c -Wl,--version-script=api.map -o lib.so"
    here.hone(f"build --lto -- {link}")
    assert here.sh("nm -D --defined-only lib.so").stdout.split()[2::3] == ["api"]
    assert b"LLD" not in here.bytes("lib.so")


@both_families
@pytest.mark.parametrize("partial", ["ld -r", "$CC -r"])
def test_a_partial_link_keeps_code_that_has_no_lto_form(here, partial):
    write_project(here, f"{partial} work.o other.o -o all.o; $CC -O2 main.o user.c all.o -o app")
    (here / "user.c").write_text("void other(void); __attribute__((used)) void u() { other(); }")
    here.hone("build --lto -- ./build")
    here.sh("./app")


@both_families
def test_a_file_that_refuses_lto_stays_out_of_it(here):
    write_project(here, "$CC -O2 -fno-lto -c work.c; $CC -O2 main.o work.o -o app")
    here.sh("./build; mv work.o stock.o")
    here.hone("build --lto -- ./build")
    assert calls_work(here, "app") and b"lto" not in here.bytes("work.o")


@both_families
def test_a_response_file_stays_one_when_a_flag_has_to_go(here):
    write_project(here, "")
    here.sh("ar rc e.a")
    padding = ("./" * 1900 + "e.a\n") * 700
    (here / "long.rsp").write_text(f"-fprofile-arcs '-DTEXT=\"a \\\\\\\\b\"'\n{padding}")
    (here / "text.c").write_text("_Static_assert(sizeof TEXT == 5, TEXT);")
    here.train("$CC -O2 -pipe main.c work.c text.c @long.rsp -o app", "./app")
    assert entries(here, "work") == CALLS


def test_lto_that_no_link_can_use_is_not_claimed(here):
    need("gcc-12", "ld.lld")
    write_project(here, "")
    link = "gcc-12 -O2 -fuse-ld=lld main.c work.c -o app"
    here.train(link, "./app")
    assert "no link could use LTO" in here.hone(f"build --use profile --lto -- {link}").stderr
    assert calls_work(here, "app") and not here.json("show app")["lto"]


@pytest.mark.parametrize("mode", ["--sample", "--instrument", "--instrument --prune", "--coverage"])
@pytest.mark.parametrize("link", ["", "-fuse-ld=lld", "-fno-lto"])
def test_either_half_of_a_fat_object_counts(here, mode, link):
    need_plugin("clang-19")
    write_project(here, f"$CC -O2 {link} main.o libwork.a -o app")
    here.hone(f"build {mode} --lto -- ./build")
    here.sh(f"HONE_SAMPLE=always {HONE} run -o profile -- ./app")
    assert entries(here, "work") == CALLS


def test_the_linkers_list_of_inputs_names_the_projects_files(here):
    need("mold")
    write_project(here, "$CC -fuse-ld=mold -Wl,--dependency-file=app.d main.o libwork.a -o app")
    here.hone("build --lto -- ./build")
    inputs = (here / "app.d").read_text().split("\n\n")[0].split()[1:]
    assert {"main.o", "libwork.a"} <= set(inputs) and not calls_work(here, "app")
    assert [name for name in inputs if "hone-build" in name] == []


@pytest.mark.parametrize("cc", ["clang-14", "clang-19", "gcc-12"])
def test_lto_does_not_undo_what_a_build_does_to_an_object(here):
    write_project(here, "objcopy --redefine-sym old=new user.o; $CC -O2 user.o both.c -o app")
    (here / "user.c").write_text("int old(void); int main(void) { return old(); }")
    (here / "both.c").write_text("int old(void) { return 1; } int new(void) { return 2; }")
    here.hone("build --lto -- sh -c '$CC -O2 -c user.c && ./build'")
    here.sh("./app", status=2)


@pytest.mark.parametrize("cc", ["gcc-11"])
def test_another_release_links_objects_that_were_made_for_lto(here):
    need("gcc-12")
    write_project(here, "$CC -O2 main.o libwork.a -o app")
    here.hone("build --lto -- ./build")
    here.sh("ld -r work.o other.o -o all.o && gcc-12 main.o all.o -o plain && ./plain")
    assert calls_work(here, "plain") and not calls_work(here, "app")


@both_families
def test_lto_gives_the_same_bytes_each_time(here):
    write_project(here, "$CC -g -O2 main.o thin.a -o app")
    (here / "build").write_text((here / "build").read_text().replace("-fPIC", "-g"))
    programs = set()
    for _ in range(2):
        here.hone("build --lto -- ./build")
        programs.add(here.bytes("app"))
    assert len(programs) == 1


@both_families
@pytest.mark.parametrize("upper", ["", "-nostdlib -lc"])
def test_a_library_that_uses_another_counts_for_itself(here, upper):
    write_project(here, "")
    (here / "lower.c").write_text("int lower(int x, int y) { return x / y; }")
    (here / "work.c").write_text(
        "int lower(int, int); int work(int x) { return lower(x, 3) / ++x; }"
    )
    here.script(
        "build",
        "set -e; $CC -O2 -fPIC -shared lower.c -o lower.so\n"
        f"$CC -O2 -fPIC -shared work.c ./lower.so {upper} -o work.so\n"
        "$CC -O2 main.c ./work.so ./lower.so -o app",
    )
    here.train("./build", "./app")
    assert entries(here, "work") >= CALLS and entries(here, "lower") >= CALLS
