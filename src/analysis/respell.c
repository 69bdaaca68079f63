#include "analysis/respell.h"

#include "base/digest.h"
#include "base/path.h"

#include <string.h>

uint32_t path_affinity(const char *known, const char *absolute)
{
    size_t shared = path_shared_tail(known, absolute), left_over = path_depth(known) - shared;

    return shared ? (uint32_t)(shared << 8 | (left_over < 255 ? 255 - left_over : 0)) : 0;
}

Respelling respelling_between(Arena *arena, const char *old_path, const char *new_path)
{
    size_t i = strlen(old_path), j = strlen(new_path);

    while (i && j && old_path[i - 1] == new_path[j - 1])
        i--, j--;
    /* Go on to the end of a word, lest "lua2" -> "lua3" also rename "lua24". */
    if ((i && !strchr("/-", old_path[i - 1])) || (j && !strchr("/-", new_path[j - 1]))) {
        size_t rest = strcspn(old_path + i, "/-");

        rest += old_path[i + rest] != '\0';
        i += rest, j += rest;
    }
    return (Respelling){arena_text_n(arena, old_path, i), arena_text_n(arena, new_path, j)};
}

const char *respelling_apply(Arena *arena, Respelling respelling, const char *path)
{
    if (!text_starts_with(path, respelling.from) || (!*respelling.from && *path == '/'))
        return path;
    return arena_format(arena, "%s%s", respelling.to, path + strlen(respelling.from));
}

const char *llvm_name_path(Arena *arena, const char *name)
{
    const char *separator = strrchr(name, ';');

    if (!separator)
        separator = strrchr(name, ':');
    return separator ? arena_text_n(arena, name, (size_t)(separator - name)) : NULL;
}

static const char *rename_one(Arena *arena, const LlvmRenaming *renaming, const char *name)
{
    const char *path = llvm_name_path(arena, name);

    if (!path)
        return name;

    const char *new_path = respelling_apply(arena, renaming->others, path);
    /* No other file's functions may pass for those of a file being compiled. */
    if (words_contain(&renaming->new_paths, new_path))
        new_path = arena_format(arena, "elsewhere/%s", path);
    for (size_t i = 0; i < renaming->old_paths.count; i++)
        if (text_equal(path, renaming->old_paths.items[i]))
            new_path = renaming->new_paths.items[i];
    return arena_format(arena, "%s%c%s", new_path, renaming->separator, name + strlen(path) + 1);
}

void function_retarget(Arena *arena, Function *function, IdMapping *mapping, const void *context)
{
    ValueSites *sites = &function->sites[VALUES_CALL_TARGET];

    sites->items = arena_copy(arena, sites->items, sites->count, sizeof(ValueSite));
    for (size_t i = 0; sites->items && i < sites->count; i++) {
        ValueSite *site = &sites->items[i];

        site->items = arena_copy(arena, site->items, site->count, sizeof(ValueCount));
        for (size_t j = 0; site->items && j < site->count; j++)
            site->items[j].value = mapping(context, site->items[j].value);
    }
}

typedef struct {
    const Profile *profile;
    const Function *renamed; /* parallel to the profile's functions */
} Renamed;

static uint64_t renamed_id(const void *context, uint64_t id)
{
    const Renamed *names = context;
    size_t probe = 0;
    const Function *target = profile_next_version(names->profile, 0, id, &probe);

    return target ? names->renamed[target - names->profile->functions.items].id : id;
}

static bool rename_all(Arena *arena, const Profile *profile, const LlvmRenaming *renaming,
                       Profile *renamed, Error *error)
{
    size_t count = profile->functions.count;
    Function *functions = arena_copy(arena, profile->functions.items, count, sizeof *functions);

    if (!functions)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        functions[i].name = rename_one(arena, renaming, functions[i].name);
        functions[i].id = digest_name(functions[i].name);
    }
    for (size_t i = 0; i < count; i++) {
        function_retarget(arena, &functions[i], renamed_id, &(Renamed){profile, functions});
        if (!arena_check(arena, error) || !profile_add_function(renamed, &functions[i], error))
            return false;
    }
    return true;
}

bool llvm_rename(const Profile *profile, const LlvmRenaming *renaming, Profile *renamed,
                 Error *error)
{
    Arena arena = {0};
    bool ok = rename_all(&arena, profile, renaming, renamed, error);

    renamed->kind = profile->kind;
    renamed->entry_first = profile->entry_first;
    arena_free(&arena);
    return ok;
}

/* GCC's CRC-32 runs from the high bit, unlike zlib's, and takes in the terminator. */
static uint32_t gcc_crc(uint32_t crc, const char *text)
{
    do {
        crc ^= (uint32_t)(uint8_t)*text << 24;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 31 ? 0x04c11db7 : 0);
    } while (*text++);
    return crc;
}

static uint64_t id_of(uint32_t crc)
{
    return crc & INT32_MAX ? crc & INT32_MAX : 1;
}

uint64_t gcc_public_id(const char *name)
{
    return id_of(gcc_crc(0, name));
}

uint64_t gcc_static_id(const char *file, const char *name, const char *stem)
{
    return id_of(gcc_crc(gcc_crc(gcc_crc(0, file), name), stem));
}

const char *gcc_static_file(const Unit *unit, const Function *function)
{
    if (!function->name || !unit->paths.source)
        return NULL;

    /* -ffile-prefix-map changes the file in the notes, but not in the id. */
    const char *spellings[] = {function->file, unit->paths.source};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (gcc_static_id(spellings[i], function->name, unit->paths.stem) == function->id)
            return spellings[i];
    return NULL;
}
