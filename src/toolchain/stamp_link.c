/* Adding the stamp to a link. */
#include "toolchain/job.h"

#include "base/file.h"
#include "toolchain/stamp.h"

/* Older than any link, but not the time that marks a stale file. */
static const int64_t long_ago_ns = 1000000000;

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

    Stamp stamp = {.mode = build_mode_name(exchange->mode, exchange->sample),
                   .profile = exchange->profile_digest,
                   .provenance = {.compiler = compiler_label(arena, &job->compiler),
                                  .optimization = known_optimization(invocation),
                                  .lto = invocation->lto || exchange->lto}};
    Bytes object = stamp_object(arena, &stamp);
    /* It has to last: a build system that learns the linker's inputs would otherwise link again. */
    const char *path = arena_format(
        arena, "%s/stamp-%s.o", exchange->compiler_cache ? exchange->compiler_cache : job->folder,
        digest_bytes(object).hex);

    /* As an input of the driver, it would change the names that GCC gives to files of counts. */
    words_add_all(arena, &job->leading, LIST("-Xlinker", path));
    return arena_check(arena, error) &&
           (file_exists(path) ||
            (file_write(path, object, error) && file_set_modified(path, long_ago_ns, error)));
}
