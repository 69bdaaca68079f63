#include "toolchain/adopt.h"

#include "abi/notes.h"
#include "base/file.h"
#include "base/path.h"
#include "format/elf.h"
#include "toolchain/stamp.h"

static Bytes copy_bytes(Arena *arena, Bytes bytes)
{
    return (Bytes){arena_copy(arena, bytes.data, bytes.size, 1), bytes.size};
}

/* A binary holds no time of its own, so its file's stands for that of the build. */
static bool bundle_binary(const char *path, Bytes bytes, Bundle *bundle, Error *error)
{
    Arena *arena = &bundle->arena;
    struct stat status;
    Stamp stamp = {0};
    ElfFile elf;

    if (!elf_read(arena, bytes, &elf, &(Error){0}))
        return arena_check(arena, error);

    const ElfSection *map = elf_find_section(&elf, MAP_SECTION);
    Bytes id = elf_build_id(&elf), note = elf_find_note(&elf, NOTE_OWNER, NOTE_STAMP);
    if (!map || !id.size)
        return true;
    if (note.size && !stamp_read(arena, note, &stamp, error))
        return false;

    BundledBuild *build = ARRAY_ADD(arena, &bundle->builds);
    BundledBinary *binary = build ? ARRAY_ADD(arena, &build->binaries) : NULL;
    if (!binary)
        return FAIL_MEMORY(error);
    *binary = (BundledBinary){copy_bytes(arena, id), copy_bytes(arena, map->contents)};
    build->time = stat(path, &status) == 0 ? status.st_mtime : 0;
    build->command = arena_text(arena, path_name(path));
    build->flags = "";
    build->profile_digest = stamp.profile;
    build->provenance = stamp.provenance;
    return arena_check(arena, error);
}

static bool read_binary(const char *path, Bundle *bundle, Error *error)
{
    Input input = {.may_map = true};
    bool ok = input_open(&input, path, error);

    if (ok) {
        ok = bundle_binary(path, input.bytes, bundle, error) || FAIL_IN(error, "%s", path);
        ok = input_close(&input, error) && ok;
    }
    input_free(&input);
    return ok;
}

bool adopt_read_counts(const ProfileFiles *files, Profile *profile, Error *error)
{
    for (size_t i = 0; i < files->count; i++)
        if (!bundle_check_file(&files->items[i], error))
            return false;
    return profile_decode_all(files, NULL, profile, error);
}

bool adopt_check(const Bundle *bundle, Error *error)
{
    ProgramMap map = {0};
    bool ok = bundle_add_maps(bundle, &map, error);

    program_map_free(&map);
    for (size_t i = 0; ok && i < bundle->builds.count; i++) {
        Profile prior = {0};

        ok = adopt_read_counts(&bundle->builds.items[i].prior, &prior, error) ||
             FAIL_IN(error, "the profile that a build was optimized with");
        profile_free(&prior);
    }
    return ok;
}

bool adopt_read(const char *path, Bundle *bundle, Error *error)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    return (bundle_is_file(path) ? bundle_load(path, bundle, error)
                                 : !elf_is_file(path) || read_binary(path, bundle, error)) &&
           (adopt_check(bundle, error) || FAIL_IN(error, "%s", path));
}

bool adopt_save(Store *store, const Bundle *bundle, size_t *added, Error *error)
{
    return !bundle->builds.count ||
           (store_begin(store, error) &&
            store_end(store, store_import_maps(store, bundle, added, error), error));
}
