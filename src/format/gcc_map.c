/* The .hmap beside a .gcda: JSON with the paths of the compile, the provenance, and each
 * function's name, file and line. It lets the counts be used from another folder, and be named. */
#include "format/gcc.h"

#include "format/provenance.h"

enum { MAP_VERSION = 1 };

static bool read_map(const json_t *json, Profile *profile, Error *error)
{
    const json_t *functions = json_object_get(json, "functions");
    Unit *unit = &profile->units.items[0];
    Arena *arena = &profile->arena;

    if (json_get_integer(json, "version") != MAP_VERSION)
        return FAIL(error, "its map has version %lld, and this Hone reads %d; upgrade Hone",
                    (long long)json_get_integer(json, "version"), MAP_VERSION);
    if (json_get_integer(json, "stamp") != unit->stamp)
        return true;
    unit->paths = unit_paths_from_json(arena, json_object_get(json, "paths"));
    profile->provenance = provenance_from_json(arena, json_object_get(json, "provenance"));
    if (!ingredients_from_json(arena, json, &profile->ingredients, error))
        return FAIL_IN(error, "its " GCC_MAP_SUFFIX " file");

    Words files = json_get_words(arena, json, "files");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *entry = json_array_get(functions, i);
        uint64_t id = json_number_at(entry, 0);
        size_t file = json_number_at(entry, 2), probe = 0;
        Function *function = profile_next_version(profile, 0, id, &probe);

        if (function && file < files.count) {
            function->name = json_to_text(arena, json_array_get(entry, 1));
            function->file = files.items[file];
            function->line = (uint32_t)json_number_at(entry, 3);
        }
    }
    return arena_check(arena, error);
}

bool gcc_map_read(Bytes bytes, Profile *profile, Error *error)
{
    json_t *json = json_decode(bytes, error);
    bool ok = json ? read_map(json, profile, error) : FAIL_IN(error, "its " GCC_MAP_SUFFIX " file");

    if (!json && error->code == ERROR_FAILED)
        error_append(error, "; remove that file to read the counts without names");
    json_decref(json);
    return ok;
}

const char *gcc_map_write(Arena *arena, const Profile *profile, size_t unit)
{
    FunctionRange range = gcc_unit_functions(profile, unit);
    json_t *functions = json_array();
    Words files = {0};

    for (size_t i = 0; i < range.count; i++) {
        const Function *function = &range.items[i];
        size_t file = 0;

        if (!function->name)
            continue;
        while (file < files.count && !text_equal(files.items[file], function->file))
            file++;
        if (file == files.count)
            words_add(arena, &files, function->file);
        arena->exhausted |= json_array_append_new(
            functions, json_pack("[IoII]", (json_int_t)function->id, json_text(function->name),
                                 (json_int_t)file, (json_int_t)function->line));
    }

    json_t *map = json_pack("{si sI so so so so}", "version", MAP_VERSION, "stamp",
                            (json_int_t)profile->units.items[unit].stamp, "paths",
                            unit_paths_to_json(&profile->units.items[unit].paths), "provenance",
                            provenance_to_json(&profile->provenance), "files", json_words(&files),
                            "functions", functions);
    return json_encode(arena, ingredients_into_json(arena, &profile->ingredients, unit,
                                                    profile->units.count, map));
}
