#include "toolchain/tally_outputs.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/stale.h"

#include <string.h>

static Output *find_output(const TallyState *state, const char *path)
{
    size_t index;

    return table_find(&state->outputs_by_path, digest_name(path), &index)
               ? &state->build->outputs.items[index]
               : NULL;
}

void tally_add_output(TallyState *state, Output output)
{
    Outputs *outputs = &state->build->outputs;
    Output *slot = find_output(state, output.path);

    if (!slot) {
        slot = ARRAY_ADD(state->arena, outputs);
        table_add(state->arena, &state->outputs_by_path, digest_name(output.path),
                  outputs->count - 1);
        table_add_once(state->arena, &state->outputs_by_name, digest_name(path_name(output.path)),
                       outputs->count - 1);
    }
    if (slot)
        *slot = output;
}

const char *tally_follow_rename(TallyState *state, const char *path, const char *identity)
{
    Arena *arena = state->arena;
    Words *files = &state->new_files;
    size_t index;
    Error ignored;

    if (!*identity || text_equal(file_identity(arena, path), identity))
        return path;
    if (!files->count) {
        folder_list(arena, state->build->directory,
                    (FolderFilter){.changed_since_ns = state->tally->started_ns, .lenient = true},
                    files, &ignored);
        for (size_t i = 0; i < files->count; i++)
            table_add(arena, &state->new_files_by_identity,
                      digest_name(file_identity(arena, files->items[i])), i);
    }
    return table_find(&state->new_files_by_identity, digest_name(identity), &index) && files->items
               ? files->items[index]
               : path;
}

static uint64_t input_key(const TallyState *state, const char *path)
{
    return digest_name(path_shorten(state->build->directory, path));
}

json_t *tally_describe_inputs(const TallyState *state, const json_t *record)
{
    Words inputs = json_get_words(state->arena, record, "inputs");
    json_t *keys = json_array();

    for (size_t i = 0; i < inputs.count; i++) {
        Words members = archive_members(state->arena, inputs.items[i]);

        words_add(state->arena, &members, inputs.items[i]);
        for (size_t j = 0; j < members.count; j++)
            json_array_append_new(keys,
                                  json_integer((json_int_t)input_key(state, members.items[j])));
    }
    return keys;
}

/* Whether two commands run the same program in the same folder, as `make` and `make -j2` do. */
static bool same_tool(const char *a, const char *b)
{
    size_t folder = strcspn(a, "\n"), length = folder + strcspn(a + folder, " ");
    bool is_shell = length >= 2 && strncmp(a + length - 2, "sh", 2) == 0;

    return !is_shell && strncmp(a, b, length) == 0 && (!b[length] || b[length] == ' ');
}

static void add_inputs(const TallyState *state, const char *detail_text, Table *inputs)
{
    Error ignored; /* sum_details() reports a damaged entry */
    json_t *detail = json_decode(bytes_of_text(detail_text), &ignored);
    const json_t *keys = json_object_get(detail, "inputs");

    for (size_t i = 0; i < json_array_size(keys); i++)
        table_add_once(state->arena, inputs, json_number_at(keys, i), 0);
    json_decref(detail);
}

typedef enum { NOT_LINKED, LINKED_BY_NAME, LINKED_BY_PATH } Linkage;

/* An archive has only its members' names, which other objects may share. */
static Linkage linkage_in(const TallyState *state, const Table *inputs, const Output *output)
{
    if (table_has(inputs, input_key(state, output->path)))
        return LINKED_BY_PATH;
    return table_has(inputs, digest_name(path_name(output->path))) ? LINKED_BY_NAME : NOT_LINKED;
}

/* The earlier commands that belong with this one: itself, and those whose files it replaced or
 * linked. */
static Words find_related_commands(const TallyState *state)
{
    const Tally *tally = state->tally;
    Words related = {0};

    words_add(state->arena, &related, tally->command);
    for (size_t i = 0; i < tally->known.count; i++) {
        const Output *old = &tally->known.items[i];

        if (text_equal(old->recipe, tally->recipe) &&
            (find_output(state, old->path) || linkage_in(state, &state->live_inputs, old) ||
             (!json_array_size(tally->records) && same_tool(tally->command, old->command))))
            words_add_once(state->arena, &related, old->command);
    }
    return related;
}

/* It stays on record, to be remade should it come back. */
static void drop(Output *output)
{
    output->recipe = "dropped";
    output->detail = "{}";
}

/* Cargo ends a crate's name with a hash of its version, features and dependencies. */
static uint64_t crate_key(const TallyState *state, const char *path)
{
    const char *dash = strrchr(path_name(path), '-');

    return digest_name(dash ? arena_format(state->arena, "%.*s%s", (int)(dash - path), path,
                                           dash + strcspn(dash, "."))
                            : path);
}

/* Cargo keeps what it made under earlier hashes. A crate still counts if one that counts uses it,
 * or if it is an end product that has no successor. */
static void drop_former_crates(TallyState *state, Outputs *standing, const Table *ever_used)
{
    const Outputs *fresh = &state->build->outputs;
    bool *counts = arena_alloc(state->arena, standing->count + 1, sizeof *counts);
    Table remade = {0}, used = {0};

    for (size_t i = 0; i < fresh->count; i++) {
        table_add_once(state->arena, &remade, crate_key(state, fresh->items[i].path), 0);
        add_inputs(state, fresh->items[i].detail, &used);
    }
    for (bool grew = counts; grew;) {
        grew = false;
        for (size_t i = 0; i < standing->count; i++) {
            const Output *old = &standing->items[i];
            uint64_t key = input_key(state, old->path);

            if (counts[i] ||
                !(table_has(&used, key) ||
                  (!table_has(ever_used, key) && !table_has(&remade, crate_key(state, old->path)))))
                continue;
            add_inputs(state, old->detail, &used);
            counts[i] = grew = true;
        }
    }
    for (size_t i = 0; counts && i < standing->count; i++)
        if (!counts[i])
            drop(&standing->items[i]);
}

void tally_adopt_up_to_date(TallyState *state)
{
    const Tally *tally = state->tally;
    Outputs standing = {0};
    Table former_inputs = {0};

    for (size_t i = 0; i < state->details.count; i++)
        add_inputs(state, state->details.items[i], &state->live_inputs);

    Words related = find_related_commands(state);
    for (size_t i = 0; i < tally->known.count; i++) {
        const Output *old = &tally->known.items[i];

        if (!text_equal(old->recipe, tally->recipe) || !words_contain(&related, old->command))
            continue;

        bool stands = !find_output(state, old->path) && output_intact(old);
        Output *added = stands ? ARRAY_ADD(state->arena, &standing) : NULL;
        if (added)
            *added = *old;
        if (state->build->is_rust)
            add_inputs(state, old->detail, &former_inputs);
        else if (old->linked)
            add_inputs(state, old->detail, stands ? &state->live_inputs : &former_inputs);
    }
    if (state->build->is_rust)
        drop_former_crates(state, &standing, &former_inputs);
    for (size_t i = 0; i < standing.count; i++) {
        Output old = standing.items[i];

        if (!state->build->is_rust && !old.linked &&
            linkage_in(state, &former_inputs, &old) > linkage_in(state, &state->live_inputs, &old))
            drop(&old);
        tally_add_output(state, old);
        words_add(state->arena, &state->details, old.detail);
    }
}

void tally_add_new_archives(TallyState *state)
{
    const Tally *tally = state->tally;
    struct stat status;

    for (size_t i = 0; i < state->link_inputs.count; i++) {
        const char *input = state->link_inputs.items[i];

        if (is_archive_name(input) && stat(input, &status) == 0 &&
            file_modified_ns(&status) >= tally->started_ns)
            tally_add_output(state, (Output){.path = input,
                                             .recipe = tally->recipe,
                                             .command = tally->command,
                                             .detail = "{}"});
    }
}

typedef struct {
    Words names;
    Table by_input_key;
} Unwrapped;

static void add_unwrapped(TallyState *state, const char *input, const char *name,
                          Unwrapped *unwrapped)
{
    table_add(state->arena, &unwrapped->by_input_key, input_key(state, input),
              unwrapped->names.count);
    words_add(state->arena, &unwrapped->names, name);
    unknown_code_add_object(state->arena, name, &state->build->unknown);
}

/* A later build that finds the link up to date will then know of them too. */
static void keep_with_link(TallyState *state, const Unwrapped *unwrapped, Output *link)
{
    json_t *detail = json_decode(bytes_of_text(link->detail), &(Error){0});
    const json_t *keys = json_object_get(detail, "inputs");
    Words names = {0};

    for (size_t i = 0; i < json_array_size(keys); i++)
        for (size_t probe = 0, index;
             table_next(&unwrapped->by_input_key, json_number_at(keys, i), &probe, &index);)
            words_add(state->arena, &names, unwrapped->names.items[index]);
    if (names.count) {
        json_object_set_new(detail, "foreign", json_words(&names));
        link->detail = json_encode(state->arena, json_incref(detail));
    }
    json_decref(detail);
}

static void examine_input(TallyState *state, const char *input, const char *name,
                          Unwrapped *unwrapped)
{
    Arena *arena = state->arena;
    Words members = archive_members(arena, input);
    struct stat status;

    for (size_t i = 0; i < members.count; i++) {
        if (table_has(&state->outputs_by_name, digest_name(members.items[i])))
            continue;

        const char *member = arena_format(arena, "%s(%s)", name, members.items[i]);
        words_add(arena, &state->build->foreign, member);
        add_unwrapped(state, members.items[i], member, unwrapped);
    }
    if (is_archive_name(input) || find_output(state, input) || stat(input, &status) != 0)
        return;

    /* A new object is an assembler's or another compiler's, unless it is a copy of a known one. */
    bool is_old = file_modified_ns(&status) < state->tally->started_ns;
    if (is_old)
        words_add(arena, &state->build->foreign, name);
    if (is_old || !table_has(&state->outputs_by_name, digest_name(path_name(input))))
        add_unwrapped(state, input, name, unwrapped);
}

void tally_find_foreign(TallyState *state)
{
    Outputs *outputs = &state->build->outputs;
    Unwrapped unwrapped = {0};

    words_sort(&state->link_inputs);
    for (size_t i = 0; i < state->link_inputs.count; i++) {
        const char *input = state->link_inputs.items[i];
        const char *name = path_below(state->build->directory, input);

        if (name && !(i && text_equal(input, state->link_inputs.items[i - 1])))
            examine_input(state, input, name, &unwrapped);
    }
    for (size_t i = 0; unwrapped.names.count && !state->arena->exhausted && i < outputs->count; i++)
        if (outputs->items[i].linked && !outputs->items[i].build)
            keep_with_link(state, &unwrapped, &outputs->items[i]);
}
