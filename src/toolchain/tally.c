/* Each compiler command's result is kept as the `detail` of its first output:
 *
 *     {"files": N, "unprofiled": N, "applied": [INDEX...], "carried": [INDEX...],
 *      "changed": [INDEX...], "versions": N, "calls": [EVENT...],
 *      "pruned": [BEFORE, AFTER, BYTES...], "layouts": [OUTCOME...], "inputs": [KEY...],
 *      "unknown": [{"source": PATH, "functions": [KEY...]}...], "foreign": [NAME...]}
 *
 * The indices are of functions in the sorted profile, which the recipe pins down. So an
 * incremental build can account for the files that it did not compile. A link's inputs are the
 * keys of its objects' paths and of its archives' member names. */
#include "toolchain/tally.h"

#include "analysis/pairing.h"
#include "base/file.h"
#include "base/path.h"
#include "format/provenance.h"
#include "toolchain/tally_outputs.h"

static void list_function(const Profile *profile, const Function *function, json_t *list)
{
    json_array_append_new(list, json_integer(function - profile->functions.items));
}

/* `edited` receives the indices of those that changed. */
static void read_carried(TallyState *state, const json_t *carried, json_t *detail, Table *edited)
{
    const Profile *profile = state->tally->profile;

    for (size_t i = state->by_loose_key.count;
         json_array_size(carried) && i < profile->functions.count; i++)
        table_add(state->arena, &state->by_loose_key,
                  function_loose_key(profile, &profile->functions.items[i]), i);
    for (size_t i = 0; i < json_array_size(carried); i += 2) {
        bool changed = json_number_at(carried, i + 1);

        for (size_t probe = 0, index;
             table_next(&state->by_loose_key, json_number_at(carried, i), &probe, &index);) {
            list_function(profile, &profile->functions.items[index],
                          json_object_get(detail, changed ? "carried" : "applied"));
            if (changed)
                table_add_once(state->arena, edited, index, 0);
        }
    }
}

/* Returns false if the sighting's files have code, and no counts reached it. */
static bool read_sighting(TallyState *state, const json_t *sighting, json_t *detail)
{
    const Profile *profile = state->tally->profile;
    const json_t *carried = json_object_get(sighting, "carried");
    const json_t *applied = json_object_get(sighting, "applied");
    const json_t *compiled = json_object_get(sighting, "compiled");
    bool profiled = json_array_size(carried) || json_get_flag(sighting, "makes_no_code");
    Table edited = {0};

    read_carried(state, carried, detail, &edited);
    unknown_code_find(state->arena, &state->instrumented, sighting, detail);
    for (size_t i = 0; i < json_array_size(applied); i += 3) {
        const Function *function =
            profile_find(profile, json_number_at(applied, i), json_number_at(applied, i + 1),
                         json_number_at(applied, i + 2));

        if (function && function_weight(function) &&
            !table_has(&edited, (size_t)(function - profile->functions.items))) {
            list_function(profile, function, json_object_get(detail, "applied"));
            profiled = true;
        }
    }
    for (size_t i = 0; i < json_array_size(compiled); i += 2) {
        const Function *function;

        for (size_t probe = 0;
             (function = profile_next_version(profile, json_number_at(compiled, i),
                                              json_number_at(compiled, i + 1), &probe));)
            if (function_weight(function))
                list_function(profile, function, json_object_get(detail, "changed"));
    }
    return profiled;
}

static const char *describe_record(TallyState *state, const json_t *record)
{
    const Profile *profile = state->tally->profile;
    const json_t *sightings = json_object_get(record, "sightings");
    json_int_t files = json_get_integer(record, "files"), unprofiled = profile ? files : 0;
    json_int_t versions = 0;
    json_t *detail =
        json_pack("{sI s[] s[] s[] s[] so}", "files", files, "unknown", "applied", "carried",
                  "changed", "inputs", tally_describe_inputs(state, record));

    for (size_t i = 0; profile && i < json_array_size(sightings); i++)
        if (read_sighting(state, json_array_get(sightings, i), detail))
            unprofiled -= json_get_integer(json_array_get(sightings, i), "files");
    for (size_t i = 0; i < json_array_size(sightings); i++)
        versions += json_get_integer(json_array_get(sightings, i), "versions");
    for (const char *const *key = LIST("calls", "pruned", "layouts"); *key; key++)
        if (json_array_size(json_object_get(record, *key)))
            json_object_set(detail, *key, json_object_get(record, *key));
    json_object_set_new(detail, "versions", json_integer(versions));
    json_object_set_new(detail, "unprofiled", json_integer(unprofiled > 0 ? unprofiled : 0));
    return json_encode(state->arena, detail);
}

static void add_compiler(TallyState *state, const json_t *record)
{
    const json_t *numbers = json_object_get(record, "compiler");
    Compiler compiler = {.program = json_get_text(state->arena, record, "program"),
                         .family = (CompilerFamily)json_number_at(numbers, 0),
                         .major = (int)json_number_at(numbers, 1),
                         .minor = (int)json_number_at(numbers, 2),
                         .patch = (int)json_number_at(numbers, 3),
                         .llvm = (int)json_number_at(numbers, 4)};
    Build *build = state->build;

    for (size_t i = 0; i < build->compilers.count; i++)
        if (text_equal(build->compilers.items[i].program, compiler.program))
            return;

    Compiler *added = ARRAY_ADD(state->arena, &build->compilers);
    if (added)
        *added = compiler;
}

static void add_each_once(Arena *arena, Words *set, const json_t *record, const char *key)
{
    Words words = json_get_words(arena, record, key);

    for (size_t i = 0; i < words.count; i++)
        words_add_once(arena, set, words.items[i]);
}

static void find_shared_counts(TallyState *state, const json_t *sightings)
{
    Arena *arena = state->arena;

    for (size_t i = 0; i < json_array_size(sightings); i++) {
        UnitPaths paths =
            unit_paths_from_json(arena, json_object_get(json_array_get(sightings, i), "paths"));
        const char *stem = paths.source ? path_absolute(arena, paths.directory, paths.stem) : NULL;

        /* A source that is gone again was a Makefile's probe. */
        if (stem && !file_exists(path_absolute(arena, paths.directory, paths.source)))
            continue;
        if (stem && table_has(&state->counts_paths, digest_name(stem)))
            words_add_once(arena, &state->build->compiled_twice,
                           path_shorten(state->build->directory, stem));
        else if (stem)
            table_add(arena, &state->counts_paths, digest_name(stem), 0);
    }
}

static void read_record(TallyState *state, const json_t *record)
{
    Arena *arena = state->arena;
    Build *build = state->build;
    bool links = json_get_flag(record, "links");
    size_t files = (size_t)json_get_integer(record, "files");

    if (!json_is_null(json_object_get(record, "compiler")))
        add_compiler(state, record);
    if (json_get_integer(record, "status"))
        return;
    build->compiled += files;
    build->linked += links;
    add_each_once(arena, &build->profile_flags, record, "profile_flags");
    if (files) {
        words_add_all(arena, &build->sources, json_get_words(arena, record, "sources").items);
        add_each_once(arena, &build->flags, record, "flags");
        words_add_once(arena, &state->levels, json_get_text(arena, record, "optimization"));
        build->provenance.lto |= json_get_flag(record, "lto");
    }
    if (links)
        words_add_all(arena, &state->link_inputs, json_get_words(arena, record, "inputs").items);

    find_shared_counts(state, json_object_get(record, "sightings"));

    Words outputs = json_get_words(arena, record, "outputs");
    Words identities = json_get_words(arena, record, "identities");
    const char *detail = describe_record(state, record);
    words_add(arena, &state->details, detail);
    for (size_t i = 0; i < outputs.count && i < identities.count; i++)
        tally_add_output(state, (Output){.path = tally_follow_rename(state, outputs.items[i],
                                                                     identities.items[i]),
                                         .recipe = state->tally->recipe,
                                         .command = state->tally->command,
                                         .linked = links,
                                         .detail = i ? "{}" : detail});
}

static void mark(TallyState *state, const json_t *indices, Fate fate)
{
    for (size_t i = 0; state->fates && i < json_array_size(indices); i++) {
        size_t index = json_number_at(indices, i);

        if (index < state->tally->profile->functions.count && state->fates[index] < fate)
            state->fates[index] = fate;
    }
}

static void add_pruning(const json_t *numbers, PrunedUpdates *pruning)
{
    for (size_t i = 0; i < json_array_size(numbers); i += 3) {
        pruning->before += json_number_at(numbers, i);
        pruning->after += json_number_at(numbers, i + 1);
        pruning->table_bytes += json_number_at(numbers, i + 2);
    }
}

static void add_layouts(Arena *arena, const json_t *list, LayoutOutcomes *outcomes)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        LayoutOutcome *outcome = ARRAY_ADD(arena, outcomes);

        if (outcome)
            *outcome = (LayoutOutcome){json_get_text(arena, entry, "path"),
                                       (LayoutFate)json_get_integer(entry, "fate"),
                                       json_to_text(arena, json_object_get(entry, "reason"))};
    }
}

static bool sum_details(TallyState *state, json_t *calls, Error *error)
{
    Build *build = state->build;

    for (size_t i = 0; i < state->details.count; i++) {
        json_t *detail = json_decode(bytes_of_text(state->details.items[i]), error);

        if (!detail)
            return FAIL_IN(error, "the store's entry for a compiled file");
        build->files += (size_t)json_get_integer(detail, "files");
        build->versions += (size_t)json_get_integer(detail, "versions");
        build->unprofiled += (size_t)json_get_integer(detail, "unprofiled");
        unknown_code_add_detail(state->arena, detail, &build->unknown);
        add_pruning(json_object_get(detail, "pruned"), &build->pruning);
        add_layouts(state->arena, json_object_get(detail, "layouts"), &build->layouts);
        json_array_extend(calls, json_object_get(detail, "calls"));
        mark(state, json_object_get(detail, "changed"), FATE_CHANGED);
        mark(state, json_object_get(detail, "carried"), FATE_CARRIED);
        mark(state, json_object_get(detail, "applied"), FATE_APPLIED);
        json_decref(detail);
    }
    return true;
}

static void describe_provenance(TallyState *state)
{
    Build *build = state->build;
    Words labels = {0};

    if (!build->compiled)
        return;
    for (size_t i = 0; i < build->compilers.count; i++)
        words_add_once(state->arena, &labels,
                       compiler_label(state->arena, &build->compilers.items[i]));
    words_sort(&labels);
    words_sort(&state->levels);
    words_sort(&build->flags);
    build->provenance.compiler = words_join(state->arena, &labels, " and ");
    build->provenance.optimization = words_join(state->arena, &state->levels, " ");
}

bool tally_build(const Tally *tally, Error *error)
{
    Build *build = tally->build;
    TallyState state = {
        .tally = tally,
        .build = build,
        .arena = &build->arena,
        .instrumented = {.store = tally->store, .profile = tally->profile, .map = tally->map}};

    if (tally->profile)
        state.fates = arena_alloc(state.arena, tally->profile->functions.count, sizeof(Fate));
    for (size_t i = 0; i < json_array_size(tally->records); i++)
        read_record(&state, json_array_get(tally->records, i));
    tally_add_new_archives(&state);
    tally_adopt_up_to_date(&state);
    json_t *calls = json_array();
    bool ok = arena_check(state.arena, error) && sum_details(&state, calls, error);
    if (ok)
        call_outcomes_find(state.arena, tally->prediction, calls, build->provenance.lto,
                           &build->calls);
    json_decref(calls);
    if (!ok)
        return false;
    tally_find_foreign(&state);
    describe_provenance(&state);
    if (state.fates)
        build->applied = applied_measure(state.arena, tally->profile, state.fates);
    return arena_check(state.arena, error);
}
