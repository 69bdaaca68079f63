/* Clang drops some mismatches without a warning. So it is asked to list the name and hash of each
 * function that took counts. That list, and what the plugin reports, is taken out of its stderr
 * again. */
#include "toolchain/job.h"

#include "abi/pruned.h"
#include "abi/versions.h"
#include "analysis/respell.h"
#include "base/file.h"
#include "format/llvm.h"
#include "toolchain/call_outcomes.h"
#include "toolchain/carrying.h"
#include "toolchain/plugin.h"

#include <stdlib.h>

typedef struct {
    Job *job;
    json_t *sighting;
    const char *source; /* NULL until the compiler names one */
} Listing;

static void add_name(const Listing *listing, const char *name, const uint64_t *hash)
{
    if (hash)
        sighting_add_applied(listing->sighting, 0, digest_name(name), *hash);
    else
        sighting_add_compiled(listing->sighting, 0, digest_name(name));
}

/* Adds a static function under each name that it may have in the profile. */
static void add_static(const Listing *listing, const char *source, const char *name,
                       const uint64_t *hash)
{
    const Job *job = listing->job;

    /* rustc's units have names that no folder changes. */
    if (job->compiler.family == COMPILER_RUST)
        add_name(listing,
                 arena_format(job->arena, "%s%c%s", source,
                              job->compiler.llvm >= LLVM_FIRST_WITH_SEMICOLON ? ';' : ':', name),
                 hash);
    for (size_t i = 0; i < job->trained_paths.count; i++)
        for (const char *separator = ";:"; *separator; separator++)
            if (text_equal(job->trained_as.items[i], source))
                add_name(listing,
                         arena_format(job->arena, "%s%c%s", job->trained_paths.items[i], *separator,
                                      name),
                         hash);
}

/* "NAME, Hash=N in building SOURCE", for every function compiled. */
static void read_trace(Listing *listing, const char *text)
{
    static const char source_mark[] = " in building ";
    const char *name_end = strstr(text, ", Hash="), *source = strstr(text, source_mark);
    Job *job = listing->job;

    if (!name_end || !source || strstr(text, PLUGIN_COPY_PREFIX))
        return;
    source += strlen(source_mark);
    if (!listing->source ||
        (job->invocation.sources.count > 1 && !text_equal(source, listing->source))) {
        listing->source = source;
        listing->sighting = sighting_new(1);
        json_array_append_new(job->sightings, listing->sighting);
    }

    const char *name = arena_text_n(job->arena, text, (size_t)(name_end - text));
    add_name(listing, name, NULL);
    add_static(listing, source, name, NULL);
}

/* "NAME Hash: N", for every function that took counts. */
static void read_dump(Listing *listing, const char *text)
{
    static const char hash_mark[] = " Hash: ";
    const char *name_end = strstr(text, hash_mark);
    Job *job = listing->job;

    if (!name_end || strstr(text, PLUGIN_COPY_PREFIX))
        return;
    if (!listing->sighting) {
        listing->sighting = sighting_new(job->invocation.sources.count);
        json_array_append_new(job->sightings, listing->sighting);
    }

    const char *name = arena_text_n(job->arena, text, (size_t)(name_end - text));
    const char *source = llvm_name_path(job->arena, name);
    uint64_t hash = strtoull(name_end + strlen(hash_mark), NULL, 10);
    if (text_starts_with(name, VERSION_PREFIX))
        json_object_set_new(listing->sighting, "versions",
                            json_integer(json_get_integer(listing->sighting, "versions") + 1));
    else if (source && job->compiler.family != COMPILER_RUST)
        add_static(listing, source, name + strlen(source) + 1, &hash);
    else
        add_name(listing, name, &hash);
}

/* The plugin's copy has been traced by then, so the sighting is that of its source. */
static void read_carried(const Listing *listing, const char *text)
{
    char *rest;
    uint64_t key = strtoull(text, &rest, 10);

    if (listing->sighting)
        sighting_add_carried(listing->sighting, key, text_starts_with(rest, " 1"));
}

static void read_pruned(const Job *job, const char *text)
{
    for (int i = 0; i < 3; i++) {
        char *rest;

        json_array_append_new(job->pruned, json_integer(strtoll(text, &rest, 10)));
        text = rest;
    }
}

static bool is_dump_detail(const char *line)
{
    static const char *const starts[] = {"  BB: ", "  Edge ", "  Number of Basic Blocks: ",
                                         "  Number of Edges: ", "pgo-view-raw-counts: "};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(line, starts[i]))
            return true;
    return false;
}

bool clang_collect(Job *job, Buffer *diagnostics, Error *error)
{
    static const char trace_mark[] = "Funcname=", dump_mark[] = "Dump Function ";
    Listing listing = {.job = job};
    Bytes text;

    if (!job->err_path)
        return true;
    if (!file_read(job->arena, job->err_path, &text, error))
        return false;

    for (const char *at = (const char *)text.data; *at;) {
        size_t length = strcspn(at, "\n");
        size_t whole = length + (at[length] == '\n');

        if (text_starts_with(at, trace_mark))
            read_trace(&listing, arena_text_n(job->arena, at + strlen(trace_mark),
                                              length - strlen(trace_mark)));
        else if (text_starts_with(at, dump_mark))
            read_dump(&listing,
                      arena_text_n(job->arena, at + strlen(dump_mark), length - strlen(dump_mark)));
        else if (text_starts_with(at, CARRIED_MARK))
            read_carried(&listing, at + strlen(CARRIED_MARK));
        else if (text_starts_with(at, CALL_MARK))
            json_array_append_new(job->calls,
                                  call_event_read(arena_text_n(job->arena, at + strlen(CALL_MARK),
                                                               length - strlen(CALL_MARK))));
        else if (text_starts_with(at, PRUNED_MARK))
            read_pruned(job, at + strlen(PRUNED_MARK));
        else if (!is_dump_detail(at))
            buffer_add(diagnostics, at, whole);
        at += whole;
    }
    return arena_check(job->arena, error);
}
