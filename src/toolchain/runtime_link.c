/* Linking the runtimes into a program or shared library, whatever drives the link. Sampled code
 * needs Hone's. Instrumented code needs its compiler's, and gets Hone's companion to that only
 * where it is known to link. */
#include "toolchain/job.h"

#include "abi/exact.h"
#include "abi/pruned.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/plugin.h"

static const char gcc_script[] =
    "SECTIONS { .hone.counters (NOLOAD) : { *(" GCC_FIRST_SECTION ") *(" GCC_COUNTER_SECTIONS
    ") *(" GCC_LAST_SECTION ") } } INSERT BEFORE .bss;\n";
static const char gcc_ordering[] =
    GCC_FIRST_SECTION "\n" GCC_COUNTER_SECTIONS "\n" GCC_LAST_SECTION "\n";

static void add_options(Job *job, const char *const *options)
{
    for (; *options; options++)
        job_add_linker_option(job, &job->flags, *options);
}

static bool add_object(Job *job, const char *name, Error *error)
{
    const char *runtime = path_join(job->arena, job->exchange.helpers, name);

    if (!file_exists(runtime))
        return FAIL(error, "%s is missing; keep bin/ and libexec/ together, or build Hone again",
                    runtime);
    /* Only as the first input can it put the counters at the start of a page. GCC must not
     * take it for an input of its own, or it would name the files beside the output differently. */
    job_add_linker_option(job, &job->leading, runtime);
    if (!job->invocation.chooses_build_id)
        add_options(job, LIST("--build-id"));
    return true;
}

/* Without libc or the usual start, or with a layout or wrappers of the project's own. */
static bool is_unusual(const Job *job)
{
    const Invocation *invocation = &job->invocation;

    return invocation->omits_startup || invocation->has_script ||
           (invocation->omits_libc && !job->is_linker) ||
           job_has_argument(job, LIST("-noprofilelib", "-specs*", "--specs*", "*.ld", "*.lds",
                                      "*--section-ordering-file*", "*--orphan-handling*", "-Wl,@*",
                                      "*wrap*__gcov_*", "*wrap*__llvm_profile_*"));
}

static bool gather_gcc_counters(Job *job, Linker linker, Error *error)
{
    bool gold = linker == LINKER_GOLD;
    const char *path;

    if (!exchange_keep_input(job->arena, &job->exchange, "counters", ".ld",
                             bytes_of_text(gold ? gcc_ordering : gcc_script), &path, error))
        return false;
    add_options(job, LIST(gold ? "--section-ordering-file" : "-T", path));
    return true;
}

static bool add_companion(Job *job, const Compiler *counting, Error *error)
{
    bool clang = counting->family == COMPILER_CLANG;

    if (is_unusual(job) || counting->major < (clang ? EXACT_OLDEST_CLANG : EXACT_OLDEST_GCC) ||
        (!clang && counting->major > EXACT_NEWEST_GCC))
        return true;

    Linker linker = linker_identify(job);
    if (linker == LINKER_OTHER)
        return true;
    for (const char *const *name = clang ? LIST(LLVM_WRAPPED) : LIST(GCC_WRAPPED); *name; name++)
        add_options(job, LIST(arena_format(job->arena, "--wrap=%s", *name)));
    return add_object(job, clang ? "runtime-llvm.o" : "runtime-gcc.o", error) &&
           (clang || gather_gcc_counters(job, linker, error));
}

/* What the compiler's driver would add, had it been asked to link. */
static void add_stock_runtime(Job *job, const Compiler *counting)
{
    Words setup = {0};

    if (job->invocation.narrow)
        words_add(job->arena, &setup, "-m32");
    if (counting->family == COMPILER_CLANG)
        add_options(job, LIST("-u", "__llvm_profile_runtime"));
    add_options(job,
                LIST(compiler_runtime_path(job->arena, counting, &setup, job->exchange.folder)));
}

/* A shared library would take these functions from another one that has them. A program that is
 * linked with both, and wraps those names, could then not resolve them. */
static void take_own_profilers(Job *job, const Compiler *counting)
{
    for (const char *const *name = LIST(GCC_WRAPPED); *name; name++)
        if (strstr(*name, "_profiler"))
            job_add_linker_option(job, &job->leading,
                                  arena_format(job->arena, "--undefined=%s", *name));
    job_add_linker_option(
        job, &job->leading,
        compiler_runtime_path(job->arena, counting, &(Words){0}, job->exchange.folder));
}

/* A command that lists the system's files itself has listed them too early for a runtime, or has
 * left out what only a runtime needs. */
static bool add_system_files(Job *job, const Compiler *counting, Error *error)
{
    Arena *arena = job->arena;
    const Invocation *invocation = &job->invocation;

    if (job->is_linker && !invocation->lists_libc)
        add_options(
            job,
            LIST("-L", path_folder(arena, compiler_library_path(arena, counting, &(Words){0},
                                                                "libc.so", job->exchange.folder))));
    /* Clang puts its own runtime after all of this. */
    if (!job->links_only && !job->exchange.sample)
        add_options(job, LIST("-u", "atexit"));
    if (invocation->omits_libc)
        add_options(job, LIST("-lc"));
    return !invocation->omits_startup || !job_targets_x86_64(job) ||
           add_object(job, "runtime-startup.o", error);
}

static bool add_hone_objects(Job *job, const Compiler *counting, Error *error)
{
    if (job->exchange.sample)
        return add_object(job, SAMPLED_RUNTIME_NAME, error);
    if (!add_companion(job, counting, error))
        return false;
    /* Even with --no-prune, a coverage build may link a library that was pruned. */
    if (counting->family != COMPILER_CLANG || !(job->exchange.prune || job->exchange.coverage))
        return true;
    add_options(job, LIST("--wrap=" PRUNED_WRAPPED));
    return add_object(job, "runtime-pruned.o", error);
}

bool runtime_add_flags(Job *job, Error *error)
{
    bool sample = job->exchange.sample, x86_64 = job_targets_x86_64(job);
    Compiler counting = job->compiler;

    if (sample && !x86_64)
        return true;
    if ((!sample || job->is_linker) && !counting_find_compiler(job, &counting, error))
        return false;
    if (job->refused || (counting.family == COMPILER_OTHER && (!sample || job->is_linker)))
        return true;
    if (x86_64 && !add_hone_objects(job, &counting, error))
        return false;
    if (x86_64 && !sample && counting.family == COMPILER_GCC && job->invocation.shared)
        take_own_profilers(job, &counting);
    job->links_only |= counting.program != job->compiler.program;
    if (job->links_only && !sample)
        add_stock_runtime(job, &counting);
    return (!job->invocation.omits_libc && !job->invocation.omits_startup) ||
           add_system_files(job, &counting, error);
}
