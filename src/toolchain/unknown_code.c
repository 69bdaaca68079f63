#include "toolchain/unknown_code.h"

#include "analysis/applied.h"
#include "analysis/respell.h"
#include "base/digest.h"
#include "store/maps.h"

enum { FROM_PROFILE, FROM_ITS_MAP, FROM_WHOLE_BUILD, SOURCE_COUNT };

/* GCC's counts may lack the name and the file. LLVM's name has the file in it. */
static void learn(Arena *arena, Instrumented *instrumented, uint64_t id, const char *name,
                  const char *file, uint64_t hash)
{
    const char *path =
        name && instrumented->profile->kind != PROFILE_GCC ? llvm_name_path(arena, name) : NULL;
    uint64_t signs[SIGN_COUNT];

    if (path)
        function_signs(id, name + strlen(path) + 1, path, hash, signs);
    else
        function_signs(id, name ? name : "", file ? file : "", hash, signs);
    for (int i = 0; i < SIGN_COUNT; i++)
        table_add_once(arena, &instrumented->signs, signs[i], 0);
}

static void learn_map(Arena *arena, Instrumented *instrumented, const ProgramMap *map)
{
    for (size_t i = 0; i < map->functions.count; i++) {
        const MappedFunction *function = &map->functions.items[i];

        learn(arena, instrumented, function->id, function->name, function->file, function->hash);
    }
}

/* The training build may have made programs that never ran. Only its own store knows them, and if
 * that cannot be read they stay unknown. */
static void learn_whole_build(Arena *arena, Instrumented *instrumented)
{
    Bundle bundle = {0};
    ProgramMap map = {0};
    int64_t build;
    Error ignored;

    if (store_find_build_of(instrumented->store, instrumented->profile, &build, &ignored) &&
        build && store_gather_build(instrumented->store, build, &bundle, &ignored) &&
        bundle_add_maps(&bundle, &map, &ignored))
        learn_map(arena, instrumented, &map);
    program_map_free(&map);
    bundle_free(&bundle);
}

static void read_next_source(Arena *arena, Instrumented *instrumented)
{
    const Profile *profile = instrumented->profile;
    int source = instrumented->sources_read++;

    for (size_t i = 0; source == FROM_PROFILE && i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];

        learn(arena, instrumented, function->id, function->name, function->file, function->hash);
    }
    if (source == FROM_ITS_MAP)
        learn_map(arena, instrumented, instrumented->map);
    if (source == FROM_WHOLE_BUILD)
        learn_whole_build(arena, instrumented);
}

static bool is_known(Arena *arena, Instrumented *instrumented, const json_t *list, size_t first)
{
    for (;; read_next_source(arena, instrumented)) {
        for (size_t i = 0; i < SIGN_COUNT; i++)
            if (table_has(&instrumented->signs, json_number_at(list, first + i)))
                return true;
        if (instrumented->sources_read == SOURCE_COUNT)
            return false;
    }
}

void unknown_code_find(Arena *arena, Instrumented *instrumented, const json_t *sighting,
                       json_t *detail)
{
    const json_t *list = json_object_get(sighting, "uncounted");
    json_t *functions = json_array();

    for (size_t i = 0; i < json_array_size(list); i += SIGN_COUNT)
        if (!is_known(arena, instrumented, list, i))
            json_array_append(functions, json_array_get(list, i + SIGN_FLOW));
    if (json_array_size(functions))
        json_array_append_new(json_object_get(detail, "unknown"),
                              json_pack("{sO sO}", "source", json_object_get(sighting, "source"),
                                        "functions", functions));
    json_decref(functions);
}

static void add_name(Arena *arena, const char *name, Words *list, UnknownCode *unknown)
{
    if (table_has(&unknown->names, digest_name(name)))
        return;
    table_add(arena, &unknown->names, digest_name(name), 0);
    words_add(arena, list, name);
}

void unknown_code_add_object(Arena *arena, const char *name, UnknownCode *unknown)
{
    add_name(arena, name, &unknown->objects, unknown);
}

void unknown_code_add_detail(Arena *arena, const json_t *detail, UnknownCode *unknown)
{
    const json_t *files = json_object_get(detail, "unknown");
    Words objects = json_get_words(arena, detail, "foreign");

    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        const json_t *functions = json_object_get(file, "functions");

        add_name(arena, json_get_text(arena, file, "source"), &unknown->files, unknown);
        for (size_t j = 0; j < json_array_size(functions); j++)
            table_add_once(arena, &unknown->functions, json_number_at(functions, j), 0);
    }
    for (size_t i = 0; i < objects.count; i++)
        unknown_code_add_object(arena, objects.items[i], unknown);
}
