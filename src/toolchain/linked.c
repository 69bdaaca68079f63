#include "toolchain/linked.h"

#include "abi/notes.h"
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
static bool warn_of_unreadable(const Survey *survey, const Output *output, const Error *error)
{
    if (error->code != ERROR_FAILED)
        return false;
    progress_tell(survey->request->progress, PROGRESS_WARNING, "kept no map of %s: %s",
                  output->path, error->message);
    return true;
}

static bool read_binary(Survey *survey, const Output *output, Bytes bytes, ProgramMap *map,
                        Error *error)
{
    ElfFile elf;

    if (!elf_read(&map->arena, bytes, &elf, error))
        return warn_of_unreadable(survey, output, error);

    const ElfSection *section = elf_find_section(&elf, MAP_SECTION);
    Bytes id = elf_build_id(&elf), contents = section ? section->contents : bytes_of_text("");
    if (survey->request->sample && contents.size && !llvm_map_read(contents, map, error))
        return warn_of_unreadable(survey, output, error);
    for (size_t i = 0; i < map->functions.count; i++)
        add_function(survey, &map->functions.items[i]);
    return !id.size || output->build != survey->build->id ||
           store_put_binary(survey->store, id, output->build, contents, error);
}

static bool read_output(Survey *survey, const Output *output, Error *error)
{
    Input input = {.may_map = true};
    ProgramMap map = {0};
    bool ok;

    if (input_open(&input, output->path, error)) {
        ok = read_binary(survey, output, input.bytes, &map, error);
        ok = input_close(&input, error) && ok;
    } else {
        ok = warn_of_unreadable(survey, output, error);
    }
    program_map_free(&map);
    input_free(&input);
    return ok;
}

static int compare_hottest_first(const void *left, const void *right)
{
    const LeftFunction *a = left, *b = right;

    return a->earlier_weight != b->earlier_weight ? COMPARE(b->earlier_weight, a->earlier_weight)
                                                  : text_compare(a->name, b->name);
}

bool linked_read(Store *store, const BuildRequest *request, Build *build, Error *error)
{
    Survey survey = {.store = store, .request = request, .build = build};
    SampledCode *sampling = &build->sampling;

    if (request->mode == MODE_USE)
        sampling->earlier_weight = (double)profile_weight(request->profile);
    for (size_t i = 0; i < build->outputs.count; i++) {
        const Output *output = &build->outputs.items[i];

        if (output->linked && (request->sample || output->build == build->id) &&
            elf_is_file(output->path) && !read_output(&survey, output, error))
            return false;
    }
    if (sampling->left.count)
        qsort(sampling->left.items, sampling->left.count, sizeof(LeftFunction),
              compare_hottest_first);
    return arena_check(&build->arena, error);
}
