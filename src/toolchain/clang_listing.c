/* Clang drops some mismatches without a warning. So it is asked to list the name and hash of each
 * function that took counts. That list, and what the plugin reports, is taken out of its stderr
 * again. */
#include "toolchain/job.h"

#include "abi/pruned.h"
#include "abi/versions.h"
#include "analysis/respell.h"
#include "base/file.h"
#include "format/llvm.h"
#include "profile/namesakes.h"
#include "toolchain/call_outcomes.h"
#include "toolchain/carrying.h"
#include "toolchain/plugin.h"

#include <ctype.h>
#include <stdlib.h>

static const char plain_color[] = "\033[0m";

typedef struct {
    const char *name, *source;
    uint64_t hash;
} Traced;

typedef struct {
    Job *job;
    json_t *sighting;
    const char *source;   /* NULL until the compiler names one */
    ARRAY(Traced) traced; /* the sighting's functions */
    Table counted;        /* the names of those that took counts */
} Listing;

static void end_sighting(Listing *listing)
{
    const Job *job = listing->job;
    /* Cargo leaves unoptimized the crates that only its build scripts and macros use. */
    bool serves_build =
        job->compiler.family == COMPILER_RUST &&
        (job->crate.runs_in_build || text_equal(job->invocation.optimization, "-O0"));

    for (size_t i = 0; !serves_build && i < listing->traced.count; i++) {
        const Traced *traced = &listing->traced.items[i];
        uint64_t id = digest_name(traced->name);

        if (!table_has(&listing->counted, id))
            sighting_add_uncounted(listing->sighting, id, traced->name, traced->source,
                                   traced->hash);
    }
    listing->traced.count = 0;
    listing->counted = (Table){0};
}

static void begin_sighting(Listing *listing, size_t files, const char *source)
{
    end_sighting(listing);
    listing->sighting = sighting_new(files, source);
    json_array_append_new(listing->job->sightings, listing->sighting);
}

static void add_record(const Listing *listing, const char *name, const uint64_t *hash)
{
    if (hash)
        sighting_add_applied(listing->sighting, 0, digest_name(name), *hash);
    else
        sighting_add_compiled(listing->sighting, 0, digest_name(name));
}

/* The function may be a namesake. */
static void add_name(const Listing *listing, const char *name, const uint64_t *hash)
{
    const Job *job = listing->job;

    add_record(listing, name, hash);
    for (size_t i = 0; i < job->owners.count; i++)
        add_record(listing, name_with_tag(job->arena, name, job->owners.items[i]), hash);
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
    static const char hash_mark[] = ", Hash=", source_mark[] = " in building ";
    const char *name_end = strstr(text, hash_mark), *source = strstr(text, source_mark);
    Job *job = listing->job;

    if (!name_end || !source || strstr(text, PLUGIN_COPY_PREFIX))
        return;
    source += strlen(source_mark);
    if (!listing->source ||
        (job->invocation.sources.count > 1 && !text_equal(source, listing->source))) {
        listing->source = source;
        begin_sighting(listing, 1,
                       job->compiler.family == COMPILER_RUST ? job->invocation.sources.items[0]
                                                             : source);
    }

    const char *name = arena_text_n(job->arena, text, (size_t)(name_end - text));
    Traced *traced =
        text_starts_with(name, VERSION_PREFIX) ? NULL : ARRAY_ADD(job->arena, &listing->traced);
    if (traced)
        *traced = (Traced){name, source, strtoull(name_end + strlen(hash_mark), NULL, 10)};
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
    if (!listing->sighting)
        begin_sighting(listing, job->invocation.sources.count, NULL);

    const char *name = arena_text_n(job->arena, text, (size_t)(name_end - text));
    const char *source = llvm_name_path(job->arena, name);
    const char *symbol = source ? name + strlen(source) + 1 : name;
    uint64_t hash = strtoull(name_end + strlen(hash_mark), NULL, 10);
    table_add_once(job->arena, &listing->counted, digest_name(symbol), 0);
    if (text_starts_with(name, VERSION_PREFIX))
        json_object_set_new(listing->sighting, "versions",
                            json_integer(json_get_integer(listing->sighting, "versions") + 1));
    else if (source && job->compiler.family != COMPILER_RUST)
        add_static(listing, source, symbol, &hash);
    else
        add_name(listing, name, &hash);
}

/* Clang 14 and 15 have no trace. They warn "SOURCE: no profile data available for function NAME
 * Hash = N" instead, perhaps in colour. False for any other line. */
static bool read_missing(Listing *missing, const char *at, size_t length)
{
    static const char mark[] = ": no profile data available for function ",
                      hash_mark[] = " Hash = ", start[] = "warning: ";
    Arena *arena = missing->job->arena;
    const char *text =
        memmem(at, length, mark, strlen(mark)) ? arena_text_n(arena, at, length) : "";
    const char *source = strstr(text, start), *source_end = strstr(text, mark);
    const char *name_end = source_end ? strstr(source_end, hash_mark) : NULL;

    if (!source || !name_end || source > source_end)
        return false;
    for (source += strlen(start); *source == '\033' && strchr(source, 'm');)
        source = strchr(source, 'm') + 1;
    source = arena_text_n(arena, source, (size_t)(source_end - source));
    if (!text_equal(source, missing->source))
        begin_sighting(missing, 0, missing->source = source);

    const char *name = source_end + strlen(mark);
    Traced *traced = ARRAY_ADD(arena, &missing->traced);
    if (traced)
        *traced = (Traced){arena_text_n(arena, name, (size_t)(name_end - name)), source,
                           strtoull(name_end + strlen(hash_mark), NULL, 10)};
    return true;
}

/* Passes a line on to the user. `hidden` warnings were taken out before it, and so must not be in a
 * total such as "3 warnings and 1 error generated." */
static void pass_on(const char *line, size_t size, size_t *hidden, Buffer *diagnostics)
{
    char *rest;
    size_t total = *hidden && isdigit((unsigned char)*line) ? strtoull(line, &rest, 10) : 0;

    if (!total || total < *hidden || !text_starts_with(rest, " warning")) {
        buffer_add(diagnostics, line, size);
        return;
    }
    total -= *hidden;
    *hidden = 0;
    rest += 1 + strcspn(rest + 1, " \n");
    if (total)
        buffer_format(diagnostics, "%zu warning%s", total, plural(total));
    else if (text_starts_with(rest, " and "))
        rest += strlen(" and ");
    else
        return;
    buffer_add(diagnostics, rest, (size_t)(line + size - rest));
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

/* The name of a source may have a newline in it, which then ends no line. */
static size_t line_length(const Job *job, const char *line)
{
    const char *end = strchrnul(line, '\n');

    for (size_t i = 0; *end && i < job->named_sources.count; i++) {
        const char *source = job->named_sources.items[i];
        size_t before = strcspn(source, "\n");

        if (source[before] && before <= (size_t)(end - line) &&
            text_starts_with(end - before, source))
            return (size_t)(strchrnul(end - before + strlen(source), '\n') - line);
    }
    return (size_t)(end - line);
}

bool clang_collect(Job *job, Buffer *diagnostics, Error *error)
{
    static const char trace_mark[] = "Funcname=", dump_mark[] = "Dump Function ";
    Listing listing = {.job = job}, missing = {.job = job};
    bool warns = words_contain(&job->flags, "-pgo-warn-missing-function");
    size_t hidden = 0;
    Bytes text;

    if (!job->err_path)
        return true;
    if (!file_read(job->arena, job->err_path, &text, error))
        return false;

    for (const char *at = (const char *)text.data; *at;) {
        /* A diagnostic's last colour ends at the start of the next line, whatever that is. */
        if (text_starts_with(at, plain_color)) {
            buffer_text(diagnostics, plain_color);
            at += strlen(plain_color);
        }

        size_t length = line_length(job, at);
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
        else if (warns && read_missing(&missing, at, length))
            hidden++;
        else if (!is_dump_detail(at))
            pass_on(at, whole, &hidden, diagnostics);
        at += whole;
    }
    if (job_has_argument(job, LIST("--precompile"))) {
        begin_sighting(&listing, job->invocation.sources.count, NULL);
        json_object_set_new(listing.sighting, "makes_no_code", json_true());
    }
    end_sighting(&listing);
    end_sighting(&missing);
    return arena_check(job->arena, error);
}
