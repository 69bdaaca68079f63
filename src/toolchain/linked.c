#include "toolchain/linked.h"

#include "abi/notes.h"
#include "base/file.h"
#include "format/elf.h"
#include "format/llvm_map.h"
#include "store/binaries.h"

#include <stdlib.h>

typedef struct {
    Store *store;
    const BuildRequest *request;
    Build *build;
    Table seen; /* an inline function, or a static library's, is in the maps more than once */
} Survey;

static void add_function(Survey *survey, const MappedFunction *function)
{
    Arena *arena = &survey->build->arena;
    SampledCode *sampling = &survey->build->sampling;
    uint64_t key = table_mix(function->id, function->hash);

    if (table_has(&survey->seen, key))
        return;
    table_add(arena, &survey->seen, key, 0);
    if (!function->left) {
        sampling->sampled++;
        return;
    }

    LeftFunction *left = ARRAY_ADD(arena, &sampling->left);
    if (left)
        *left = (LeftFunction){arena_text(arena, function->name), function->left,
                               (double)function->earlier_weight};
    sampling->left_weight += (double)function->earlier_weight;
}

/* A link can have any output at all, so one that cannot be read does not fail the build. */
static bool warn_of_unreadable(const Survey *survey, const char *path, const char *fault)
{
    progress_tell(survey->request->progress, PROGRESS_WARNING, "kept no map of %s: %s", path,
                  fault);
    return true;
}

static bool survey_map(Survey *survey, Bytes section, Error *error)
{
    ProgramMap map = {0};
    bool ok = !survey->request->sample || !section.size || llvm_map_read(section, &map, error);

    for (size_t i = 0; ok && i < map.functions.count; i++)
        add_function(survey, &map.functions.items[i]);
    program_map_free(&map);
    return ok;
}

static bool read_capture(Survey *survey, const json_t *capture, Error *error)
{
    Arena arena = {0};
    const char *path = json_get_text(&arena, capture, "path");
    const char *fault = json_get_text(&arena, capture, "fault");
    Bytes id, map;
    bool ok;

    if (*fault)
        ok = warn_of_unreadable(survey, path, fault);
    else if (!file_read(&arena, json_get_text(&arena, capture, "id"), &id, error) ||
             !file_read(&arena, json_get_text(&arena, capture, "map"), &map, error))
        ok = false;
    else if (!survey_map(survey, map, error))
        ok = error->code == ERROR_FAILED && warn_of_unreadable(survey, path, error->message);
    else
        ok = !id.size || store_put_binary(survey->store, id, survey->build->id, map, error);
    arena_free(&arena);
    return ok;
}

/* If the file was stripped after its link, the store has its map. */
static bool survey_binary(Survey *survey, Bytes bytes, Error *error)
{
    Arena arena = {0};
    ElfFile elf;
    bool ok = elf_read(&arena, bytes, &elf, error);

    if (ok) {
        const ElfSection *section = elf_find_section(&elf, MAP_SECTION);
        Bytes map = section ? section->contents : (Bytes){0};

        ok = (section ||
              store_get_map_section(survey->store, &arena, elf_build_id(&elf), &map, error)) &&
             survey_map(survey, map, error);
    }
    arena_free(&arena);
    return ok;
}

static bool survey_up_to_date(Survey *survey, const char *path, Error *error)
{
    Input input = {.may_map = true};
    bool ok = input_open(&input, path, error);

    if (ok) {
        ok = survey_binary(survey, input.bytes, error);
        ok = input_close(&input, error) && ok;
    }
    input_free(&input);
    return ok || (error->code == ERROR_FAILED && warn_of_unreadable(survey, path, error->message));
}

static int compare_hottest_first(const void *left, const void *right)
{
    const LeftFunction *a = left, *b = right;

    return a->earlier_weight != b->earlier_weight ? COMPARE(b->earlier_weight, a->earlier_weight)
                                                  : text_compare(a->name, b->name);
}

bool linked_read(Store *store, const BuildRequest *request, const json_t *records, Build *build,
                 Error *error)
{
    Survey survey = {.store = store, .request = request, .build = build};
    SampledCode *sampling = &build->sampling;

    if (request->mode == MODE_USE)
        sampling->earlier_weight = (double)profile_weight(request->profile);
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *captures = json_object_get(json_array_get(records, i), "captures");

        for (size_t j = 0; j < json_array_size(captures); j++)
            if (!read_capture(&survey, json_array_get(captures, j), error))
                return false;
    }
    for (size_t i = 0; request->sample && i < build->outputs.count; i++) {
        const Output *output = &build->outputs.items[i];

        if (output->linked && output->build != build->id && elf_is_file(output->path) &&
            !survey_up_to_date(&survey, output->path, error))
            return false;
    }
    if (sampling->left.count)
        qsort(sampling->left.items, sampling->left.count, sizeof(LeftFunction),
              compare_hottest_first);
    return arena_check(&build->arena, error);
}
