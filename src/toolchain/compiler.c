#include "toolchain/compiler.h"

#include "base/child.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { TRIAL_SECONDS = 60 };

/* Runs the compiler silently, with its output going to `out_path`. */
static bool run_trial(const Words *argv, const char *out_path)
{
    Child child = {.argv = argv->items,
                   .environment = LIST("CCACHE_DISABLE=1", "LC_ALL=C", (PROBING_VARIABLE "=1"),
                                       "DEPENDENCIES_OUTPUT"),
                   .out_path = out_path,
                   .err_path = "/dev/null",
                   .unattended = true,
                   .timeout = TRIAL_SECONDS};
    ChildResult result;
    Error ignored;

    return argv->count && child_run(&child, &result, &ignored) && result.status == 0;
}

static int macro_value(const char *macros, const char *definition)
{
    const char *found = strstr(macros, definition);

    return found ? (int)strtol(found + strlen(definition), NULL, 10) : 0;
}

static bool is_rustc(const char *program)
{
    return text_starts_with(path_name(program), "rustc");
}

static Compiler read_rustc_version(const char *program, const char *answer)
{
    static const char mark[] = "\nrelease: 1.";
    const char *release = strstr(answer, mark);
    Compiler compiler = {.program = program};
    char *rest;

    if (!release)
        return compiler;
    compiler.family = COMPILER_RUST;
    compiler.major = 1;
    compiler.minor = (int)strtol(release + strlen(mark), &rest, 10);
    compiler.patch = macro_value(rest, ".");
    compiler.targets_linux = strstr(answer, "-linux-");
    compiler.targets_x86_64 = compiler.targets_linux && strstr(answer, "host: x86_64-");
    compiler.llvm = macro_value(answer, "LLVM version: ");
    return compiler;
}

/* A script, or a link to ccache or rustup, can change its answer while the file stays the same. */
static bool answers_for_itself(const char *real_path)
{
    char start[4];

    return !is_launcher_name(path_name(real_path)) &&
           file_peek(real_path, start, sizeof start) == 4 && memcmp(start, "\177ELF", 4) == 0;
}

static const char *answer_path(Arena *arena, const char *program, const char *scratch,
                               const char *cache)
{
    char real_path[PATH_MAX] = "";
    struct stat status = {0};
    bool lasting = !is_rustc(program) && realpath(program, real_path) &&
                   stat(real_path, &status) == 0 && answers_for_itself(real_path);
    const char *identity =
        arena_format(arena, "%s %s %" PRId64 " %" PRId64, path_name(program), real_path,
                     (int64_t)status.st_size, file_changed_ns(&status));

    return arena_format(arena, "%s/macros-%s", lasting && cache ? cache : scratch,
                        digest_bytes(bytes_of_text(identity)).hex);
}

/* Leaves no answer if the program gives none. */
static bool ask(Arena *arena, const char *program, const char *scratch, const char *path,
                Error *error)
{
    const char *draft = path_join(arena, scratch, "macros");
    int folder = open(scratch, O_RDONLY | O_CLOEXEC);
    Words argv = {0};
    Bytes answer;

    if (folder < 0)
        return FAIL_ERRNO(error, "cannot open %s", scratch);
    /* A parallel build's first compiles all come here at once, and one answer serves them. */
    flock(folder, LOCK_EX);
    words_add_all(arena, &argv,
                  is_rustc(program) ? LIST(program, "-vV")
                                    : LIST(program, "-E", "-dM", "-x", "c", "/dev/null"));

    bool ok = arena_check(arena, error);
    if (ok && !file_exists(path) && run_trial(&argv, draft))
        ok = file_read(arena, draft, &answer, error) && file_write(path, answer, error);
    close(folder);
    return ok && interrupts_check(error);
}

bool compiler_identify(Arena *arena, const char *program, const char *scratch, const char *cache,
                       Compiler *compiler, Error *error)
{
    const char *path = answer_path(arena, program, scratch, cache);
    Bytes answer = bytes_of_text("");

    *compiler = (Compiler){.program = program};
    if ((!file_exists(path) && !ask(arena, program, scratch, path, error)) ||
        (file_exists(path) && !file_read(arena, path, &answer, error)))
        return false;

    const char *macros = (const char *)answer.data;
    bool on_linux = strstr(macros, "#define __linux__ ");
    bool x86_64 =
        on_linux && strstr(macros, "#define __x86_64__ ") && strstr(macros, "#define __LP64__ ");
    if (is_rustc(program))
        *compiler = read_rustc_version(program, macros);
    else if (strstr(macros, "#define __clang_major__ "))
        *compiler = (Compiler){program,
                               COMPILER_CLANG,
                               macro_value(macros, "#define __clang_major__ "),
                               macro_value(macros, "#define __clang_minor__ "),
                               macro_value(macros, "#define __clang_patchlevel__ "),
                               x86_64,
                               on_linux,
                               0};
    else if (strstr(macros, "#define __GNUC__ "))
        *compiler = (Compiler){program,
                               COMPILER_GCC,
                               macro_value(macros, "#define __GNUC__ "),
                               macro_value(macros, "#define __GNUC_MINOR__ "),
                               macro_value(macros, "#define __GNUC_PATCHLEVEL__ "),
                               x86_64,
                               on_linux,
                               0};
    return true;
}

bool compiler_supported(const Compiler *compiler)
{
    if (compiler->family == COMPILER_RUST)
        return compiler->llvm >= OLDEST_CLANG;
    if (compiler->family == COMPILER_CLANG)
        return compiler->major >= OLDEST_CLANG && compiler->major <= NEWEST_CLANG;
    return compiler->family == COMPILER_GCC && compiler->major >= OLDEST_GCC &&
           compiler->major <= NEWEST_GCC;
}

const char *compiler_label(Arena *arena, const Compiler *compiler)
{
    static const char *const names[] = {
        [COMPILER_CLANG] = "clang", [COMPILER_GCC] = "gcc", [COMPILER_RUST] = "rustc"};

    if (compiler->family == COMPILER_OTHER)
        return path_name(compiler->program);
    return arena_format(arena, "%s %d.%d.%d", names[compiler->family], compiler->major,
                        compiler->minor, compiler->patch);
}

static bool try_program(Arena *arena, const Compiler *compiler, const char *const *flags,
                        const char *scratch, const char **printed)
{
    const char *stem = arena_format(arena, "%s/trial-%ld", scratch, (long)getpid());
    const char *source = arena_format(arena, "%s.c", stem);
    const char *log = arena_format(arena, "%s.log", stem);
    Words argv = {0};
    Bytes text;
    Error ignored;

    words_add_all(arena, &argv, LIST(compiler->program, "-O2", "-x", "c", source, "-o", stem));
    words_add_all(arena, &argv, flags);
    if (arena->exhausted ||
        !file_write(source, bytes_of_text("int main(void) { return 0; }\n"), &ignored) ||
        !run_trial(&argv, log) || !file_read(arena, log, &text, &ignored))
        return false;
    *printed = (const char *)text.data;
    return true;
}

bool compiler_passes_trial(Arena *arena, const Compiler *compiler, const Words *flags,
                           const char *wanted, const char *scratch)
{
    const char *key =
        arena_format(arena, "%s %s", compiler->program, words_join(arena, flags, " "));
    const char *path =
        arena_format(arena, "%s/passes-%s", scratch, digest_bytes(bytes_of_text(key)).hex);
    const char *printed;
    uint8_t passed;
    Error ignored; /* an answer that was not kept is found again */

    if (file_peek(path, &passed, 1))
        return passed;
    passed = try_program(arena, compiler, flags->items, scratch, &printed) &&
             strstr(printed, wanted) != NULL;
    if (!interrupts_seen())
        file_write(path, (Bytes){&passed, 1}, &ignored);
    return passed;
}

static bool links_with(Arena *arena, const Compiler *compiler, const char *const *flags,
                       const char *scratch)
{
    const char *printed;

    return try_program(arena, compiler, flags, scratch, &printed);
}

bool compiler_has_runtime(Arena *arena, const Compiler *compiler, const char *scratch)
{
    return compiler->family == COMPILER_RUST ||
           links_with(arena, compiler, LIST("-fprofile-generate"), scratch);
}

const char *compiler_ask(Arena *arena, const Words *argv, const char *scratch)
{
    const char *path = arena_format(arena, "%s/answer-%s", scratch,
                                    digest_bytes(bytes_of_text(words_join(arena, argv, "\n"))).hex);
    const char *draft = arena_format(arena, "%s-%ld", path, (long)getpid());
    Bytes answer;
    Error ignored;

    if (!file_exists(path) && !(run_trial(argv, draft) && rename(draft, path) == 0))
        return NULL;
    return file_read(arena, path, &answer, &ignored) ? (const char *)answer.data : NULL;
}

static const char *ask_for_path(Arena *arena, const Compiler *compiler, const Words *setup,
                                const char *const *question, const char *scratch)
{
    Words argv = {0};

    words_add(arena, &argv, compiler->program);
    words_add_all(arena, &argv, setup->items);
    words_add_all(arena, &argv, question);

    const char *answer = compiler_ask(arena, &argv, scratch);
    return answer ? arena_text_n(arena, answer, strcspn(answer, "\n")) : "";
}

const char *compiler_library_path(Arena *arena, const Compiler *compiler, const Words *setup,
                                  const char *name, const char *scratch)
{
    return ask_for_path(arena, compiler, setup,
                        LIST(arena_format(arena, "-print-file-name=%s", name)), scratch);
}

const char *compiler_runtime_path(Arena *arena, const Compiler *compiler, const Words *setup,
                                  const char *scratch)
{
    static const char known[] = "libclang_rt.builtins";

    if (compiler->family == COMPILER_GCC)
        return compiler_library_path(arena, compiler, setup, "libgcov.a", scratch);

    /* Clang tells the place of only one of its libraries, and the others are named like it. */
    const char *path = ask_for_path(
        arena, compiler, setup, LIST("--rtlib=compiler-rt", "-print-libgcc-file-name"), scratch);
    return text_starts_with(path_name(path), known)
               ? arena_format(arena, "%s/libclang_rt.profile%s", path_folder(arena, path),
                              path_name(path) + strlen(known))
               : "";
}

const char *compiler_lto_flag(const Compiler *compiler)
{
    return compiler->family == COMPILER_CLANG ? "-flto=thin" : "-flto=auto";
}

LtoRoute compiler_lto_route(Arena *arena, const Compiler *compiler, const char *scratch)
{
    const char *flag = compiler_lto_flag(compiler);

    if (compiler->family == COMPILER_RUST || links_with(arena, compiler, LIST(flag), scratch))
        return LTO_DEFAULT_LINKER;
    return compiler->family == COMPILER_CLANG &&
                   links_with(arena, compiler, LIST(flag, "-fuse-ld=lld"), scratch)
               ? LTO_LLD
               : LTO_NONE;
}

const char *compiler_runtime_package(Arena *arena, const Compiler *compiler)
{
    return arena_format(arena, "%s-%d-dev",
                        compiler->family == COMPILER_CLANG ? "libclang-rt" : "libgcc",
                        compiler->major);
}

const char *compiler_lto_package(Arena *arena, const Compiler *compiler)
{
    return compiler->family == COMPILER_CLANG
               ? arena_format(arena, "llvm-%d-linker-tools", compiler->major)
               : "binutils";
}
