#include "toolchain/owners.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "format/llvm_map.h"
#include "profile/namesakes.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "store/maps.h"

typedef struct Owner {
    const char *tag;
    const char *file; /* its identity, or "" if it is gone */
    int64_t build;    /* the last that it was met in */
} Owner;

/* One piece of a map, in one build. A library's pieces are in every program that links it, and are
 * read once. */
typedef struct OwnedCode {
    size_t source;
    ARRAY(uint64_t) keys; /* of the functions that have an owner */
} OwnedCode;

/* Where the owners' paths start. */
typedef struct {
    int64_t id;
    const char *directory;
} Origin;

/* Between two builds a file may have moved, and then its functions are still the same. */
static bool are_rivals(const Owner *a, const Owner *b)
{
    return a->build == b->build || (*a->file && *b->file && !text_equal(a->file, b->file));
}

static void add_function(Owners *owners, size_t source, uint64_t key)
{
    bool known = false;

    if (table_has(&owners->namesakes, key))
        return;
    for (size_t probe = 0, other; table_next(&owners->sources_by_function, key, &probe, &other);) {
        known |= other == source;
        if (other != source &&
            are_rivals(&owners->sources.items[source], &owners->sources.items[other])) {
            table_add(&owners->arena, &owners->namesakes, key, 0);
            return;
        }
    }
    if (!known)
        table_add(&owners->arena, &owners->sources_by_function, key, source);
}

static bool meet_source(Owners *owners, const char *path, Origin origin, size_t *index)
{
    Arena *arena = &owners->arena;
    const char *tag = owner_tag(arena, path), *file = path_absolute(arena, origin.directory, path);

    if (!table_find(&owners->sources_by_tag, digest_name(tag), index)) {
        Owner *added = ARRAY_ADD(arena, &owners->sources);

        *index = owners->sources.count - 1;
        if (!added || !table_add(arena, &owners->sources_by_tag, digest_name(tag), *index))
            return false;
        *added = (Owner){.tag = tag, .file = file_exists(file) ? file_identity(arena, file) : ""};
    }
    owners->sources.items[*index].build = origin.id;
    return true;
}

/* A build fits static functions to files by their base names, whatever their folders and hashes.
 * So those that agree in that much have a second key in common. It is 0 for a global. */
static uint64_t key_without_folder(const char *name)
{
    return strpbrk(name, ";:") ? digest_name(path_name(name)) : 0;
}

static void add_key(Owners *owners, OwnedCode *object, uint64_t key)
{
    uint64_t *added = key ? ARRAY_ADD(&owners->arena, &object->keys) : NULL;

    if (added) {
        *added = key;
        add_function(owners, object->source, key);
    }
}

static bool add_object(Owners *owners, Bytes piece, Origin origin, Error *error)
{
    ProgramMap map = {0};
    OwnedCode *object = ARRAY_ADD(&owners->arena, &owners->objects);
    bool ok = object ? llvm_map_read(piece, &map, error) : FAIL_MEMORY(error);

    for (size_t i = 0; ok && i < map.functions.count; i++) {
        const MappedFunction *mapped = &map.functions.items[i];

        /* A tag would hide that the colons of an Objective-C method are its own. */
        if (!mapped->owner || text_ends_with(mapped->name, "]"))
            continue;
        if (object->keys.count || meet_source(owners, mapped->owner, origin, &object->source)) {
            add_key(owners, object, table_mix(mapped->id, mapped->hash));
            add_key(owners, object, key_without_folder(mapped->name));
        }
    }
    program_map_free(&map);
    return ok;
}

static bool add_map(Owners *owners, BundledBinary binary, Origin origin, Error *error)
{
    Arena *arena = &owners->arena;
    Cursor section = cursor_over(binary.map, error);
    uint64_t key = digest_64(binary.id);

    if (table_has(&owners->binaries, key))
        return true;
    table_add(arena, &owners->binaries, key, 0);
    while (cursor_left(&section)) {
        Bytes bytes = cursor_rest(&section);
        size_t index = owners->objects.count;
        MapPiece piece;

        if (!llvm_map_take_piece(&section, &piece))
            return false;
        bytes.size -= cursor_left(&section);

        uint64_t digest = table_mix(digest_64(bytes), (uint64_t)origin.id);
        if (!table_find(&owners->objects_by_digest, digest, &index)) {
            table_add(arena, &owners->objects_by_digest, digest, index);
            if (!add_object(owners, bytes, origin, error))
                return false;
        }
        table_add(arena, &owners->objects_by_binary, key, index);
    }
    return arena_check(arena, error);
}

/* The project may have moved since, or the build was made elsewhere. */
static bool find_origin(Store *store, Arena *arena, int64_t id, Origin *origin, Error *error)
{
    StoredBuild build;

    if (!store_get_build(store, arena, id, &build, error))
        return false;
    *origin =
        (Origin){id, build.id && file_is_folder(build.directory) ? build.directory : store->home};
    return true;
}

bool owners_add_build(Owners *owners, Store *store, int64_t build, Error *error)
{
    Bundle maps = {0};
    Origin origin;
    bool ok = find_origin(store, &maps.arena, build, &origin, error) &&
              store_gather_build(store, build, &maps, error);

    for (size_t i = 0; ok && i < maps.builds.count; i++)
        for (size_t j = 0; ok && j < maps.builds.items[i].binaries.count; j++)
            ok = add_map(owners, maps.builds.items[i].binaries.items[j], origin, error);
    bundle_free(&maps);
    return ok;
}

bool owners_add_build_of(Owners *owners, Store *store, Bytes binary, Error *error)
{
    int64_t build;

    return table_has(&owners->binaries, digest_64(binary)) ||
           (store_find_binary(store, binary, &build, error) &&
            (!build || owners_add_build(owners, store, build, error)));
}

bool owners_have_namesakes(const Owners *owners)
{
    return owners->namesakes.count;
}

/* The sources in one profile's binaries that define each namesake. */
typedef struct {
    const Owners *owners;
    Table sources;
} Search;

static const char *find_sole_source(const Search *search, uint64_t key)
{
    const Owner *sole = NULL;

    for (size_t probe = 0, index; table_next(&search->sources, key, &probe, &index);) {
        if (sole && sole != &search->owners->sources.items[index])
            return NULL;
        sole = &search->owners->sources.items[index];
    }
    return sole ? sole->tag : NULL;
}

static const char *find_sole_owner(const void *context, const Function *function)
{
    const char *tag = find_sole_source(context, table_mix(function->id, function->hash));

    return tag || !function->name ? tag
                                  : find_sole_source(context, key_without_folder(function->name));
}

bool owners_tag(const Owners *owners, Profile *profile, Error *error)
{
    Search search = {.owners = owners};
    Arena arena = {0};

    for (size_t i = 0; i < profile->binary_ids.count; i++) {
        uint64_t key = digest_64(profile->binary_ids.items[i]);

        for (size_t probe = 0, index;
             table_next(&owners->objects_by_binary, key, &probe, &index);) {
            const OwnedCode *object = &owners->objects.items[index];

            for (size_t j = 0; j < object->keys.count; j++)
                if (table_has(&owners->namesakes, object->keys.items[j]))
                    table_add(&arena, &search.sources, object->keys.items[j], object->source);
        }
    }

    bool ok = arena_check(&arena, error) &&
              (!search.sources.count || namesakes_tag(profile, find_sole_owner, &search) ||
               FAIL_MEMORY(error));
    arena_free(&arena);
    return ok;
}

void owners_free(Owners *owners)
{
    arena_free(&owners->arena);
    *owners = (Owners){0};
}
