/* Linking Hone's runtime into a program or shared library. Sampled code cannot do without it. An
 * instrumented program can, and gets its companion only where that is known to link. */
#include "toolchain/job.h"

#include "abi/exact.h"
#include "abi/pruned.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/names.h"
#include "toolchain/plugin.h"

typedef enum { LINKER_OTHER, LINKER_GNU, LINKER_GOLD, LINKER_LLD } Linker;

static const char gcc_script[] =
    "SECTIONS { .hone.counters (NOLOAD) : { *(" GCC_FIRST_SECTION ") *(" GCC_COUNTER_SECTIONS
    ") *(" GCC_LAST_SECTION ") } } INSERT BEFORE .bss;\n";
static const char gcc_ordering[] =
    GCC_FIRST_SECTION "\n" GCC_COUNTER_SECTIONS "\n" GCC_LAST_SECTION "\n";

static bool add_object(Job *job, const char *name, Error *error)
{
    const char *runtime = path_join(job->arena, job->exchange.helpers, name);

    if (!file_exists(runtime))
        return FAIL(error, "%s is missing; keep bin/ and libexec/ together, or build Hone again",
                    runtime);
    /* Only as the first input can it put the counters at the start of a page. GCC must not
     * take it for an input of its own, or it would name the files beside the output differently. */
    words_add_all(job->arena, &job->leading, LIST("-Xlinker", runtime));
    if (!job->invocation.chooses_build_id)
        words_add(job->arena, &job->flags, "-Wl,--build-id");
    return true;
}

/* Without libc or the usual start, or with a layout or wrappers of the project's own. */
static bool is_unusual(const Words *arguments)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (text_matches(arguments->items[i],
                         LIST("-nostdlib", "--no-standard-libraries", "-nodefaultlibs", "-nolibc",
                              "-nostartfiles", "-noprofilelib", "-specs*", "--specs*", "-T*",
                              "-Wl*,-T*", "-Wl*,-r", "-Wl*,-r,*", "*--script*", "*.ld", "*.lds",
                              "*--section-ordering-file*", "*--orphan-handling*", "-Wl,@*",
                              "*wrap*__gcov_*", "*wrap*__llvm_profile_*")))
            return true;
    return false;
}

static Linker ask_linker(const Job *job, const Words *choice)
{
    const char *answer_path = path_join(job->arena, job->folder, "linker");
    Words argv = {0};
    ChildResult result;
    Bytes answer;
    Error ignored;

    words_add(job->arena, &argv, job->compiler.program);
    if (choice->count)
        words_add_all(job->arena, &argv, choice->items);
    words_add(job->arena, &argv, "-Wl,--version");

    Child child = {.argv = argv.items,
                   .environment = LIST(PROBING_VARIABLE "=1", "LC_ALL=C"),
                   .out_path = answer_path,
                   .err_path = "/dev/null"};
    if (job->arena->exhausted || !child_run(&child, &result, &ignored) ||
        !file_read(job->arena, answer_path, &answer, &ignored))
        return LINKER_OTHER;

    const char *text = (const char *)answer.data;
    return text_starts_with(text, "GNU ld")     ? LINKER_GNU
           : text_starts_with(text, "GNU gold") ? LINKER_GOLD
           : strstr(text, "LLD ")               ? LINKER_LLD
                                                : LINKER_OTHER;
}

/* The wrappers of one build share the answer. */
static bool find_linker(const Job *job, Linker *linker, Error *error)
{
    Arena *arena = job->arena;
    const Words *lists[] = {&job->invocation.arguments, &job->flags};
    Words choice = {0};
    uint8_t answer;

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            if (text_matches(lists[i]->items[j], LIST("-fuse-ld=*", "--ld-path=*", "-B*")) ||
                (j && text_equal(lists[i]->items[j - 1], "-B")))
                words_add(arena, &choice, lists[i]->items[j]);

    const char *key =
        arena_format(arena, "%s %s", job->compiler.program, words_join(arena, &choice, " "));
    const char *path = arena_format(arena, "%s/linker-%s", job->exchange.folder,
                                    digest_bytes(bytes_of_text(key)).hex);
    if (!file_peek(path, &answer, 1)) {
        answer = (uint8_t)ask_linker(job, &choice);
        if (!file_write(path, (Bytes){&answer, 1}, error))
            return false;
    }
    *linker = (Linker)answer;
    return true;
}

static bool gather_gcc_counters(Job *job, Linker linker, Error *error)
{
    bool gold = linker == LINKER_GOLD;
    const char *path;

    if (!exchange_keep_input(job->arena, &job->exchange, "counters", ".ld",
                             bytes_of_text(gold ? gcc_ordering : gcc_script), &path, error))
        return false;
    words_add_all(job->arena, &job->flags,
                  LIST("-Xlinker", gold ? "--section-ordering-file" : "-T", "-Xlinker", path));
    return true;
}

static bool add_companion(Job *job, Error *error)
{
    bool clang = job->compiler.family == COMPILER_CLANG;
    Linker linker;

    if (is_unusual(&job->invocation.arguments) ||
        job->compiler.major < (clang ? EXACT_OLDEST_CLANG : EXACT_OLDEST_GCC) ||
        (!clang && job->compiler.major > EXACT_NEWEST_GCC))
        return true;
    if (!find_linker(job, &linker, error))
        return false;
    if (linker == LINKER_OTHER)
        return true;
    for (const char *const *name = clang ? LIST(LLVM_WRAPPED) : LIST(GCC_WRAPPED); *name; name++)
        words_add(job->arena, &job->flags, arena_format(job->arena, "-Wl,--wrap=%s", *name));
    return add_object(job, clang ? "runtime-llvm.o" : "runtime-gcc.o", error) &&
           (clang || gather_gcc_counters(job, linker, error));
}

bool runtime_add_flags(Job *job, Error *error)
{
    if (!job_targets_x86_64(job))
        return true;
    if (job->exchange.sample)
        return add_object(job, SAMPLED_RUNTIME_NAME, error);
    if (!add_companion(job, error))
        return false;
    /* Even with --no-prune, a coverage build may link a library that was pruned. */
    if (job->compiler.family != COMPILER_CLANG || !(job->exchange.prune || job->exchange.coverage))
        return true;
    words_add(job->arena, &job->flags, "-Wl,--wrap=" PRUNED_WRAPPED);
    return add_object(job, "runtime-pruned.o", error);
}
