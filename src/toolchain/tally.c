/* Each compiler command's result is kept as the `detail` of its first output:
 *
 *     {"files": N, "unprofiled": N, "applied": [INDEX...], "changed": [INDEX...]}
 *
 * The indices are of functions in the sorted profile, which the recipe pins down. So an
 * incremental build can account for the files that it did not compile. */
#include "toolchain/tally.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/stale.h"

#include <string.h>

typedef struct {
    const Tally *tally;
    Build *build;
    Arena *arena;
    Table outputs_by_path, outputs_by_name;
    Words link_inputs, levels;
    Words details; /* of every command that counts, even if its output was renamed or replaced */
    Fate *fates;
} Counter;

static uint64_t number_at(const json_t *array, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(array, index));
}

static void list_function(const Profile *profile, const Function *function, json_t *list)
{
    json_array_append_new(list, json_integer(function - profile->functions.items));
}

/* Returns whether any counts reached the sighting's files. */
static bool read_sighting(const Profile *profile, const json_t *sighting, json_t *detail)
{
    const json_t *applied = json_object_get(sighting, "applied");
    const json_t *compiled = json_object_get(sighting, "compiled");
    bool profiled = false;

    for (size_t i = 0; i < json_array_size(applied); i += 3) {
        const Function *function = profile_find(
            profile, number_at(applied, i), number_at(applied, i + 1), number_at(applied, i + 2));

        if (function && function_weight(function)) {
            list_function(profile, function, json_object_get(detail, "applied"));
            profiled = true;
        }
    }
    for (size_t i = 0; i < json_array_size(compiled); i += 2) {
        const Function *function;

        for (size_t probe = 0;
             (function = profile_next_version(profile, number_at(compiled, i),
                                              number_at(compiled, i + 1), &probe));)
            if (function_weight(function))
                list_function(profile, function, json_object_get(detail, "changed"));
    }
    return profiled;
}

static const char *describe_record(const Counter *counter, const json_t *record)
{
    const Profile *profile = counter->tally->profile;
    const json_t *sightings = json_object_get(record, "sightings");
    json_int_t files = json_get_integer(record, "files"), unprofiled = profile ? files : 0;
    json_t *detail = json_pack("{sI s[] s[]}", "files", files, "applied", "changed");

    for (size_t i = 0; profile && i < json_array_size(sightings); i++)
        if (read_sighting(profile, json_array_get(sightings, i), detail))
            unprofiled -= json_get_integer(json_array_get(sightings, i), "files");
    json_object_set_new(detail, "unprofiled", json_integer(unprofiled > 0 ? unprofiled : 0));
    return json_encode(counter->arena, detail);
}

static Output *find_output(const Counter *counter, const char *path)
{
    size_t index;

    return table_find(&counter->outputs_by_path, digest_name(path), &index)
               ? &counter->build->outputs.items[index]
               : NULL;
}

static void add_output(Counter *counter, Output output)
{
    Outputs *outputs = &counter->build->outputs;
    Output *slot = find_output(counter, output.path);
    size_t known;

    if (!slot) {
        uint64_t name = digest_name(path_name(output.path));

        slot = ARRAY_ADD(counter->arena, outputs);

        table_add(counter->arena, &counter->outputs_by_path, digest_name(output.path),
                  outputs->count - 1);
        if (!table_find(&counter->outputs_by_name, name, &known))
            table_add(counter->arena, &counter->outputs_by_name, name, outputs->count - 1);
    }
    if (slot)
        *slot = output;
}

static void add_compiler(Counter *counter, const json_t *record)
{
    const json_t *numbers = json_object_get(record, "compiler");
    Compiler compiler = {json_get_text(counter->arena, record, "program"),
                         (CompilerFamily)number_at(numbers, 0), (int)number_at(numbers, 1),
                         (int)number_at(numbers, 2), (int)number_at(numbers, 3)};
    Build *build = counter->build;

    for (size_t i = 0; i < build->compilers.count; i++)
        if (text_equal(build->compilers.items[i].program, compiler.program))
            return;

    Compiler *added = ARRAY_ADD(counter->arena, &build->compilers);
    if (added)
        *added = compiler;
}

static void add_each_once(Arena *arena, Words *set, const json_t *record, const char *key)
{
    Words words = json_get_words(arena, record, key);

    for (size_t i = 0; i < words.count; i++)
        words_add_once(arena, set, words.items[i]);
}

static void read_record(Counter *counter, const json_t *record)
{
    Arena *arena = counter->arena;
    Build *build = counter->build;
    bool links = json_get_flag(record, "links");
    size_t files = (size_t)json_get_integer(record, "files");

    add_compiler(counter, record);
    if (json_get_integer(record, "status"))
        return;
    build->compiled += files;
    build->linked += links;
    add_each_once(arena, &build->profile_flags, record, "profile_flags");
    if (files) {
        add_each_once(arena, &build->flags, record, "flags");
        words_add_once(arena, &counter->levels, json_get_text(arena, record, "optimization"));
        build->provenance.lto |= json_get_flag(record, "lto");
    }
    if (links)
        words_add_all(arena, &counter->link_inputs, json_get_words(arena, record, "inputs").items);

    Words outputs = json_get_words(arena, record, "outputs");
    const char *detail = describe_record(counter, record);
    words_add(arena, &counter->details, detail);
    for (size_t i = 0; i < outputs.count; i++)
        add_output(counter, (Output){.path = outputs.items[i],
                                     .recipe = counter->tally->recipe,
                                     .command = counter->tally->command,
                                     .linked = links,
                                     .detail = i ? "{}" : detail});
}

/* Whether two commands run the same program in the same folder, as `make` and `make -j2` do. */
static bool same_tool(const char *a, const char *b)
{
    size_t folder = strcspn(a, "\n"), length = folder + strcspn(a + folder, " ");
    bool is_shell = length >= 2 && strncmp(a + length - 2, "sh", 2) == 0;

    return !is_shell && strncmp(a, b, length) == 0 && (!b[length] || b[length] == ' ');
}

/* Adopts the files of this recipe that are still up to date, if the command that made them
 * belongs with this one: it is the same, or this one replaced or linked some of its files. */
static void adopt_up_to_date(Counter *counter)
{
    const Tally *tally = counter->tally;
    Words related = {0};
    Table linked = {0};
    size_t unused;

    words_add(counter->arena, &related, tally->command);
    for (size_t i = 0; i < counter->link_inputs.count; i++) {
        const char *input = counter->link_inputs.items[i];
        Words members =
            text_ends_with(input, ".a") ? archive_members(counter->arena, input) : (Words){0};

        table_add(counter->arena, &linked, digest_name(input), 0);
        for (size_t j = 0; j < members.count; j++)
            table_add(counter->arena, &linked, digest_name(members.items[j]), 0);
    }
    for (size_t i = 0; i < tally->known.count; i++) {
        const Output *old = &tally->known.items[i];

        if (text_equal(old->recipe, tally->recipe) &&
            (find_output(counter, old->path) ||
             table_find(&linked, digest_name(old->path), &unused) ||
             table_find(&linked, digest_name(path_name(old->path)), &unused) ||
             (!json_array_size(tally->records) && same_tool(tally->command, old->command))))
            words_add_once(counter->arena, &related, old->command);
    }
    for (size_t i = 0; i < tally->known.count; i++) {
        Output old = tally->known.items[i];

        if (text_equal(old.recipe, tally->recipe) && words_contain(&related, old.command) &&
            !find_output(counter, old.path) && output_intact(&old)) {
            add_output(counter, old);
            words_add(counter->arena, &counter->details, old.detail);
        }
    }
}

static void mark(Counter *counter, const json_t *indices, Fate fate)
{
    for (size_t i = 0; counter->fates && i < json_array_size(indices); i++) {
        size_t index = number_at(indices, i);

        if (index < counter->tally->profile->functions.count && counter->fates[index] < fate)
            counter->fates[index] = fate;
    }
}

static bool sum_details(Counter *counter, Error *error)
{
    Build *build = counter->build;

    for (size_t i = 0; i < counter->details.count; i++) {
        json_t *detail = json_decode(bytes_of_text(counter->details.items[i]), error);

        if (!detail)
            return FAIL_IN(error, "the store's entry for a compiled file");
        build->files += (size_t)json_get_integer(detail, "files");
        build->unprofiled += (size_t)json_get_integer(detail, "unprofiled");
        mark(counter, json_object_get(detail, "changed"), FATE_CHANGED);
        mark(counter, json_object_get(detail, "applied"), FATE_APPLIED);
        json_decref(detail);
    }
    return true;
}

/* Objects of the project that were linked although no wrapped compiler made them this way. */
static void find_foreign(Counter *counter)
{
    Arena *arena = counter->arena;
    Build *build = counter->build;
    struct stat status;
    size_t unused;

    words_sort(&counter->link_inputs);
    for (size_t i = 0; i < counter->link_inputs.count; i++) {
        const char *input = counter->link_inputs.items[i];
        const char *name = path_below(build->directory, input);

        if (!name || (i && text_equal(input, counter->link_inputs.items[i - 1])))
            continue;
        if (text_ends_with(input, ".a")) {
            Words members = archive_members(arena, input);

            for (size_t j = 0; j < members.count; j++)
                if (!table_find(&counter->outputs_by_name, digest_name(members.items[j]), &unused))
                    words_add(arena, &build->foreign,
                              arena_format(arena, "%s(%s)", name, members.items[j]));
        } else if (!find_output(counter, input) && stat(input, &status) == 0 &&
                   file_modified_ns(&status) < counter->tally->started_ns) {
            words_add(arena, &build->foreign, name);
        }
    }
}

static void describe_provenance(Counter *counter)
{
    Build *build = counter->build;
    Words labels = {0};

    if (!build->compiled)
        return;
    for (size_t i = 0; i < build->compilers.count; i++)
        words_add_once(counter->arena, &labels,
                       compiler_label(counter->arena, &build->compilers.items[i]));
    words_sort(&labels);
    words_sort(&counter->levels);
    words_sort(&build->flags);
    build->provenance.compiler = words_join(counter->arena, &labels, " and ");
    build->provenance.optimization = words_join(counter->arena, &counter->levels, " ");
}

bool tally_build(const Tally *tally, Error *error)
{
    Build *build = tally->build;
    Counter counter = {.tally = tally, .build = build, .arena = &build->arena};

    if (tally->profile)
        counter.fates = arena_alloc(counter.arena, tally->profile->functions.count, sizeof(Fate));
    for (size_t i = 0; i < json_array_size(tally->records); i++)
        read_record(&counter, json_array_get(tally->records, i));
    adopt_up_to_date(&counter);
    if (!arena_check(counter.arena, error) || !sum_details(&counter, error))
        return false;
    find_foreign(&counter);
    describe_provenance(&counter);
    if (counter.fates)
        build->applied = applied_measure(counter.arena, tally->profile, counter.fates);
    return arena_check(counter.arena, error);
}
