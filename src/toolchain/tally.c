/* Each compiler command's result is kept as the `detail` of its first output:
 *
 *     {"files": N, "unprofiled": N, "applied": [INDEX...], "changed": [INDEX...],
 *      "inputs": [KEY...]}
 *
 * The indices are of functions in the sorted profile, which the recipe pins down. So an
 * incremental build can account for the files that it did not compile. A link's inputs are the
 * keys of its objects' paths and of its archives' member names. */
#include "toolchain/tally.h"

#include "base/file.h"
#include "base/path.h"
#include "format/provenance.h"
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
    Words new_files; /* below the build's folder; listed only once an output has gone missing */
    Table new_files_by_identity, counts_paths;
    Table live_inputs; /* of the links that are part of this build */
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

static uint64_t input_key(const Counter *counter, const char *path)
{
    return digest_name(path_shorten(counter->build->directory, path));
}

static json_t *describe_inputs(const Counter *counter, const json_t *record)
{
    Words inputs = json_get_words(counter->arena, record, "inputs");
    json_t *keys = json_array();

    for (size_t i = 0; i < inputs.count; i++) {
        Words members = archive_members(counter->arena, inputs.items[i]);

        words_add(counter->arena, &members, inputs.items[i]);
        for (size_t j = 0; j < members.count; j++)
            json_array_append_new(keys,
                                  json_integer((json_int_t)input_key(counter, members.items[j])));
    }
    return keys;
}

static const char *describe_record(const Counter *counter, const json_t *record)
{
    const Profile *profile = counter->tally->profile;
    const json_t *sightings = json_object_get(record, "sightings");
    json_int_t files = json_get_integer(record, "files"), unprofiled = profile ? files : 0;
    json_t *detail = json_pack("{sI s[] s[] so}", "files", files, "applied", "changed", "inputs",
                               describe_inputs(counter, record));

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

/* Where an output is now: rules often write to a temporary name and then rename it. */
static const char *follow_rename(Counter *counter, const char *path, const char *identity)
{
    Arena *arena = counter->arena;
    Words *files = &counter->new_files;
    size_t index;
    Error ignored;

    if (!*identity || text_equal(file_identity(arena, path), identity))
        return path;
    if (!files->count) {
        folder_list(arena, counter->build->directory,
                    (FolderFilter){.changed_since_ns = counter->tally->started_ns, .lenient = true},
                    files, &ignored);
        for (size_t i = 0; i < files->count; i++)
            table_add(arena, &counter->new_files_by_identity,
                      digest_name(file_identity(arena, files->items[i])), i);
    }
    return table_find(&counter->new_files_by_identity, digest_name(identity), &index) &&
                   files->items
               ? files->items[index]
               : path;
}

static void find_shared_counts(Counter *counter, const json_t *sightings)
{
    Arena *arena = counter->arena;
    size_t unused;

    for (size_t i = 0; i < json_array_size(sightings); i++) {
        UnitPaths paths =
            unit_paths_from_json(arena, json_object_get(json_array_get(sightings, i), "paths"));
        const char *stem = paths.source ? path_absolute(arena, paths.directory, paths.stem) : NULL;

        if (stem && table_find(&counter->counts_paths, digest_name(stem), &unused))
            words_add_once(arena, &counter->build->compiled_twice,
                           path_shorten(counter->build->directory, stem));
        else if (stem)
            table_add(arena, &counter->counts_paths, digest_name(stem), 0);
    }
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

    find_shared_counts(counter, json_object_get(record, "sightings"));

    Words outputs = json_get_words(arena, record, "outputs");
    Words identities = json_get_words(arena, record, "identities");
    const char *detail = describe_record(counter, record);
    words_add(arena, &counter->details, detail);
    for (size_t i = 0; i < outputs.count && i < identities.count; i++)
        add_output(counter,
                   (Output){.path = follow_rename(counter, outputs.items[i], identities.items[i]),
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

static void add_inputs(const Counter *counter, const char *detail_text, Table *inputs)
{
    Error ignored; /* sum_details() reports a damaged entry */
    json_t *detail = json_decode(bytes_of_text(detail_text), &ignored);
    const json_t *keys = json_object_get(detail, "inputs");
    size_t unused;

    for (size_t i = 0; i < json_array_size(keys); i++)
        if (!table_find(inputs, number_at(keys, i), &unused))
            table_add(counter->arena, inputs, number_at(keys, i), 0);
    json_decref(detail);
}

typedef enum { NOT_LINKED, LINKED_BY_NAME, LINKED_BY_PATH } Linkage;

/* An archive has only its members' names, which other objects may share. */
static Linkage linkage_in(const Counter *counter, const Table *inputs, const Output *output)
{
    size_t unused;

    if (table_find(inputs, input_key(counter, output->path), &unused))
        return LINKED_BY_PATH;
    return table_find(inputs, digest_name(path_name(output->path)), &unused) ? LINKED_BY_NAME
                                                                             : NOT_LINKED;
}

/* The earlier commands that belong with this one: itself, and those whose files it replaced or
 * linked. */
static Words find_related_commands(const Counter *counter)
{
    const Tally *tally = counter->tally;
    Words related = {0};

    words_add(counter->arena, &related, tally->command);
    for (size_t i = 0; i < tally->known.count; i++) {
        const Output *old = &tally->known.items[i];

        if (text_equal(old->recipe, tally->recipe) &&
            (find_output(counter, old->path) || linkage_in(counter, &counter->live_inputs, old) ||
             (!json_array_size(tally->records) && same_tool(tally->command, old->command))))
            words_add_once(counter->arena, &related, old->command);
    }
    return related;
}

/* Adopts the related files of this recipe that are still up to date, but for objects that a link
 * has just dropped. */
static void adopt_up_to_date(Counter *counter)
{
    const Tally *tally = counter->tally;
    Outputs standing = {0};
    Table former_inputs = {0};

    for (size_t i = 0; i < counter->details.count; i++)
        add_inputs(counter, counter->details.items[i], &counter->live_inputs);

    Words related = find_related_commands(counter);
    for (size_t i = 0; i < tally->known.count; i++) {
        const Output *old = &tally->known.items[i];

        if (!text_equal(old->recipe, tally->recipe) || !words_contain(&related, old->command))
            continue;

        bool stands = !find_output(counter, old->path) && output_intact(old);
        Output *added = stands ? ARRAY_ADD(counter->arena, &standing) : NULL;
        if (added)
            *added = *old;
        if (old->linked)
            add_inputs(counter, old->detail, stands ? &counter->live_inputs : &former_inputs);
    }
    for (size_t i = 0; i < standing.count; i++) {
        Output old = standing.items[i];

        /* It stays on record, to be remade should it come back. */
        if (!old.linked && linkage_in(counter, &former_inputs, &old) >
                               linkage_in(counter, &counter->live_inputs, &old)) {
            old.recipe = "dropped";
            old.detail = "{}";
        }
        add_output(counter, old);
        words_add(counter->arena, &counter->details, old.detail);
    }
}

/* No compiler writes archives, but they go stale like objects, and their members may be gone. */
static void add_new_archives(Counter *counter)
{
    const Tally *tally = counter->tally;
    struct stat status;

    for (size_t i = 0; i < counter->link_inputs.count; i++) {
        const char *input = counter->link_inputs.items[i];

        if (is_archive_name(input) && stat(input, &status) == 0 &&
            file_modified_ns(&status) >= tally->started_ns)
            add_output(counter, (Output){.path = input,
                                         .recipe = tally->recipe,
                                         .command = tally->command,
                                         .detail = "{}"});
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
        if (is_archive_name(input)) {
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
    add_new_archives(&counter);
    adopt_up_to_date(&counter);
    if (!arena_check(counter.arena, error) || !sum_details(&counter, error))
        return false;
    find_foreign(&counter);
    describe_provenance(&counter);
    if (counter.fates)
        build->applied = applied_measure(counter.arena, tally->profile, counter.fates);
    return arena_check(counter.arena, error);
}
