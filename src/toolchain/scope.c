/* Telling the program's own code from the other things that a build compiles, which Hone leaves
 * alone in every mode. */
#include "toolchain/job.h"

#include "base/file.h"

#include <string.h>

static bool targets_linux(const Job *job)
{
    const char *target = job->invocation.target;

    if (!target)
        return job->compiler.targets_linux || job->compiler.family == COMPILER_OTHER;
    return strstr(target, "linux") &&
           !text_matches(target, LIST("bpf*", "wasm*", "nvptx*", "amdgcn*", "spir*"));
}

/* For the machine's own target, a missing library is a fault to report. */
static bool lacks_runtime(const Job *job)
{
    const Invocation *invocation = &job->invocation;

    return job->exchange.mode == MODE_INSTRUMENT && (invocation->target || invocation->narrow) &&
           !job_targets_x86_64(job) && job->compiler.family != COMPILER_RUST &&
           compiler_supported(&job->compiler) &&
           !file_exists(compiler_runtime_path(job->arena, &job->compiler, &invocation->setup,
                                              job->exchange.folder));
}

/* A shared library is loaded into a process that has a C library, unless it is laid out by hand as
 * a loader or a vDSO is. */
bool scope_links_freestanding(const Invocation *invocation)
{
    return invocation->action == ACTION_LINK && invocation->omits_libc && !invocation->lists_libc &&
           !invocation->partial && (!invocation->shared || invocation->has_script);
}

const char *scope_of_command(const Job *job)
{
    if (job->invocation.side_output)
        return "it is compiled to assembly or bitcode";
    if (!targets_linux(job))
        return "it is not for Linux";
    if (scope_links_freestanding(&job->invocation))
        return "it is linked without the C library";
    return lacks_runtime(job) ? "its compiler has no profile runtime for that target" : NULL;
}

const char *scope_of_sources(const Job *job)
{
    const Invocation *invocation = &job->invocation;

    if (invocation->freestanding ||
        (invocation->action == ACTION_COMPILE && invocation->omits_libc))
        return "it is compiled to run without the C library";
    return invocation->refuses_profiling && job_changes_profiling(job)
               ? "its flags turn profiling off"
               : NULL;
}
