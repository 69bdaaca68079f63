#include "format/spool_copies.h"

#include "base/file.h"
#include "format/spool.h"

typedef struct {
    uint64_t key, elapsed_ns;
    bool sealed;
} Copy;

/* A file that fails here fails again, with its reason, when it is read. */
static bool identify(const char *path, Copy *copy)
{
    uint8_t header[sizeof(SpoolHeader)];
    SpoolIdentity identity;
    Error ignored;

    if (!spool_has_suffix(path) ||
        !spool_read_identity((Bytes){header, file_peek(path, header, sizeof header)}, &identity,
                             &ignored))
        return false;
    *copy = (Copy){table_mix(table_mix(identity.process, identity.image), identity.period),
                   identity.elapsed_ns, text_ends_with(path, SPOOL_SEALED_SUFFIX)};
    return true;
}

static bool is_later(Copy a, Copy b)
{
    return a.sealed != b.sealed ? a.sealed : a.elapsed_ns > b.elapsed_ns;
}

bool spool_drop_copies(Arena *arena, const Sources *sources, const Progress *progress,
                       Sources *unique, Error *error)
{
    Copy *copies = arena_alloc(arena, sources->count, sizeof *copies);
    const char *example = NULL;
    Table places = {0};

    *unique = (Sources){.items = arena_alloc(arena, sources->count, sizeof(Source))};
    for (size_t i = 0; !arena->exhausted && i < sources->count; i++) {
        Source source = sources->items[i];
        size_t place = unique->count;
        Copy copy = {0};

        source.path = spool_present_path(arena, source.path);
        if (identify(source.path, &copy) && table_add_once(arena, &places, copy.key, place))
            table_find(&places, copy.key, &place);
        if (place < unique->count)
            example = source.path;
        if (place == unique->count || is_later(copy, copies[place])) {
            unique->count += place == unique->count;
            unique->items[place] = source;
            copies[place] = copy;
        }
    }
    if (example)
        progress_tell(progress, PROGRESS_NOTE,
                      "Passed over %zu earlier or equal cop%s of spool files, as for %s.",
                      sources->count - unique->count,
                      sources->count - unique->count == 1 ? "y" : "ies", example);
    return arena_check(arena, error);
}
