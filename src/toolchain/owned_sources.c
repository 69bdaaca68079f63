#include "toolchain/owned_sources.h"

#include "base/file.h"
#include "base/path.h"
#include "profile/namesakes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Links are followed, so that one file has one path. */
static const char *real_path(const Job *job, const char *source)
{
    const char *absolute = path_absolute(job->arena, job->directory, source);
    char real[PATH_MAX];

    return realpath(source, real) ? arena_text(job->arena, real) : absolute;
}

/* From the folder where the build began, so that it is the same in every checkout. */
static const char *path_in_build(const Job *job, const char *real)
{
    const char *folder = job->exchange.directory, *ups = "";

    for (; *folder == '/' && folder[1]; folder = path_folder(job->arena, folder)) {
        const char *below = path_below(folder, real);

        if (below)
            return arena_format(job->arena, "%s%s", ups, below);
        ups = arena_format(job->arena, "../%s", ups);
    }
    return real;
}

const char *owned_sources_option(const Job *job)
{
    Words paths = {0};

    for (size_t i = 0; i < job->invocation.sources.count; i++)
        words_add(job->arena, &paths,
                  path_in_build(job, real_path(job, job->invocation.sources.items[i])));
    return arena_format(job->arena, "-hone-sources=%s", words_join(job->arena, &paths, "\n"));
}

/* For a build that began in another folder than the training's: the longest path that leads to no
 * file from here, and that the source's ends with. */
static const char *match_by_tail(const Job *job, const Words *tags, const char *real)
{
    Arena *arena = job->arena;
    const char *whole = owner_tag(arena, real), *best = NULL;
    size_t longest = 0;

    for (size_t i = 0; i < tags->count; i++) {
        const char *tag = tags->items[i], *tail = tag + strspn(tag, "#");

        while (text_starts_with(tail, "..#"))
            tail += strlen("..#");
        if (strlen(tail) > longest && text_ends_with(whole, arena_format(arena, "#%s", tail)) &&
            !file_exists(path_absolute(arena, job->exchange.directory, owner_path(arena, tag)))) {
            longest = strlen(tail);
            best = tag;
        }
    }
    return best;
}

void owned_sources_match(Job *job, const Words *tags)
{
    for (size_t i = 0; tags->count && i < job->invocation.sources.count; i++) {
        const char *real = real_path(job, job->invocation.sources.items[i]);
        const char *tag = owner_tag(job->arena, path_in_build(job, real));

        tag = words_contain(tags, tag) ? tag : match_by_tail(job, tags, real);
        if (tag)
            words_add(job->arena, &job->owners, tag);
    }
}
