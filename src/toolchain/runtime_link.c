/* Linking Hone's runtime into a program or shared library. */
#include "toolchain/job.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/plugin.h"

bool runtime_add_flags(Job *job, Error *error)
{
    const char *runtime = path_join(job->arena, job->exchange.helpers, SAMPLED_RUNTIME_NAME);

    if (!job->exchange.sample || !job_targets_x86_64(job))
        return true;
    if (!file_exists(runtime))
        return FAIL(error, "%s is missing; keep bin/ and libexec/ together, or build Hone again",
                    runtime);
    /* Only as the first input can it put the counters at the start of a page. */
    words_add(job->arena, &job->leading, runtime);
    if (!job->invocation.chooses_build_id)
        words_add(job->arena, &job->flags, "-Wl,--build-id");
    return true;
}
