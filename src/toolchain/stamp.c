#include "toolchain/stamp.h"

#include "abi/notes.h"
#include "analysis/respell.h"
#include "format/elf.h"
#include "format/gcc.h"
#include "format/provenance.h"

#include <stdlib.h>

Bytes stamp_object(Arena *arena, const Stamp *stamp)
{
    json_t *json = provenance_to_json(&stamp->provenance);
    Buffer object = {0};

    arena->exhausted |=
        json_object_update_new(json, json_pack("{ss so}", "mode", stamp->mode, "profile",
                                               json_text(stamp->profile))) != 0;
    elf_write_note_object(STAMP_SECTION, 4, NOTE_OWNER, NOTE_STAMP,
                          bytes_of_text(json_encode(arena, json)), &object);
    return buffer_into_bytes(&object, arena);
}

bool stamp_read(Arena *arena, Bytes note, Stamp *stamp, Error *error)
{
    json_t *json = json_decode(note, error);

    if (!json)
        return FAIL_IN(error, "Hone's stamp is damaged");
    *stamp = (Stamp){json_get_text(arena, json, "mode"),
                     json_to_text(arena, json_object_get(json, "profile")),
                     provenance_from_json(arena, json)};
    json_decref(json);
    return arena_check(arena, error);
}

/* Ids, and LLVM's names of static functions, have paths in them. */
static uint64_t pathless_key(Arena *arena, const Profile *profile, const char *name)
{
    const char *path = name && profile->kind != PROFILE_GCC ? llvm_name_path(arena, name) : NULL;

    return name ? digest_name(path ? name + strlen(path) + 1 : name) : 0;
}

/* A sum, since values with equal counts are in the order of their ids. */
static uint64_t site_key(Arena *arena, const Profile *profile, ValueKind kind,
                         const ValueSite *site)
{
    bool holds_ids = kind == VALUES_CALL_TARGET || kind == VALUES_VTABLE;
    uint64_t key = 0;

    for (size_t i = 0; i < site->count; i++) {
        uint64_t value = site->items[i].value;

        if (holds_ids)
            value = pathless_key(arena, profile, profile_name_of(profile, value));
        key += table_mix(table_mix(site->items[i].count, value), 0);
    }
    return key;
}

static uint64_t function_key(Arena *arena, const Profile *profile, const Function *function)
{
    uint64_t key = table_mix(pathless_key(arena, profile, function->name), function->hash);

    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        for (size_t i = 0; i < function->counters[kind].count; i++)
            key = table_mix(key, kind == COUNTERS_ALIGNMENT
                                     ? gcc_steady_alignment(function->counters[kind].items[i])
                                     : function->counters[kind].items[i]);
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < function->sites[kind].count; i++)
            key = table_mix(key, site_key(arena, profile, kind, &function->sites[kind].items[i]));
    return key;
}

static int compare_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

bool stamp_digest_profile(const Profile *profile, Digest *digest, Error *error)
{
    Arena arena = {0};
    size_t count = profile->functions.count;
    uint64_t *keys = arena_alloc(&arena, count, sizeof *keys);

    if (!keys)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        keys[i] = htole64(function_key(&arena, profile, &profile->functions.items[i]));
    qsort(keys, count, sizeof *keys, compare_keys);
    *digest = digest_bytes((Bytes){(const uint8_t *)keys, count * sizeof *keys});

    bool ok = arena_check(&arena, error);
    arena_free(&arena);
    return ok;
}
