#include "toolchain/job.h"

#include "base/file.h"

#include <stdlib.h>

bool job_targets_x86_64(const Job *job)
{
    const char *target = job->invocation.target;

    if (job->invocation.narrow)
        return false;
    return target ? text_matches(target, LIST("x86_64*linux*")) && !text_ends_with(target, "x32")
                  : job->compiler.targets_x86_64;
}

bool job_changes_profiling(const Job *job)
{
    return job->exchange.mode != MODE_PLAIN || job->exchange.sample;
}

bool job_has_argument(const Job *job, const char *const *patterns)
{
    for (size_t i = 0; i < job->invocation.arguments.count; i++)
        if (text_matches(job->invocation.arguments.items[i], patterns))
            return true;
    return false;
}

bool job_refuse(Job *job, const char *reason, Error *error)
{
    job->refused = true;
    return file_write(exchange_path(job->arena, &job->exchange, REFUSAL_NAME),
                      bytes_of_text(reason), error);
}

Words job_arguments(const Job *job)
{
    const Words *given = &job->invocation.arguments;
    Words kept = {0};

    if (!job->edited)
        return *given;
    for (size_t i = 0; i < given->count; i++)
        if (job->edited[i])
            words_add(job->arena, &kept, job->edited[i]);
    return kept;
}

void job_preload(Job *job, const char *library)
{
    const char *others = getenv("LD_PRELOAD");

    words_add(job->arena, &job->environment,
              arena_format(job->arena, "LD_PRELOAD=%s:%s",
                           exchange_path(job->arena, &job->exchange, library),
                           others ? others : ""));
}

void job_add_linker_option(Job *job, Words *list, const char *option)
{
    Arena *arena = job->arena;

    if (job->is_linker)
        words_add(arena, list, option);
    else if (job->compiler.family == COMPILER_RUST)
        words_add_all(arena, list,
                      LIST("-Clink-arg=-Xlinker", arena_format(arena, "-Clink-arg=%s", option)));
    else
        words_add_all(arena, list, LIST("-Xlinker", option));
}

void job_replace_argument(Job *job, size_t index, const char *replacement)
{
    const Words *arguments = &job->invocation.arguments;

    if (!job->edited)
        job->edited = arena_copy(job->arena, (const void *)arguments->items, arguments->count,
                                 sizeof *job->edited);
    if (job->edited)
        job->edited[index] = replacement;
}
