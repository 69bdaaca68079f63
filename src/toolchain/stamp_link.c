/* Adding the stamp to a link. */
#include "toolchain/job.h"

#include "toolchain/stamp.h"

/* A link that compiles nothing often has no -O, and then the level is not known. */
static const char *known_optimization(const Invocation *invocation)
{
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (text_starts_with(invocation->flags.items[i], "-O"))
            return invocation->optimization;
    return invocation->sources.count ? invocation->optimization : NULL;
}

bool stamp_add_flags(Job *job, Error *error)
{
    Arena *arena = job->arena;
    const Exchange *exchange = &job->exchange;
    const Invocation *invocation = &job->invocation;

    /* In a kernel or firmware, a section that its script does not expect could move the others. */
    if (!job_targets_x86_64(job) || (invocation->has_script && invocation->omits_startup))
        return true;

    Stamp stamp = {.mode = build_mode_name(exchange->mode, exchange->sample, exchange->coverage),
                   .profile = exchange->profile_digest,
                   .provenance = {.compiler = compiler_label(arena, &job->compiler),
                                  .optimization = known_optimization(invocation),
                                  .lto = invocation->lto || exchange->lto}};
    const char *path;

    if (!exchange_keep_input(arena, exchange, "stamp", ".o", stamp_object(arena, &stamp), &path,
                             error))
        return false;
    /* As an input of the driver, it would change the names that GCC gives to files of counts. */
    job_add_linker_option(job, &job->leading, path);
    return true;
}
