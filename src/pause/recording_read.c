/* An item may refer only to earlier ones, so each index is checked as it is read. */
#include "pause/recording.h"

#include "base/file.h"
#include "base/json.h"
#include "base/lines.h"

#include <inttypes.h>

typedef struct {
    Recording *recording;
    Arena scratch;
    Error *error;
} Reader;

static bool read_text(Reader *reader, const json_t *value, const char *what, const char **text)
{
    const char *found = json_to_text(&reader->scratch, value);

    if (!found)
        return FAIL(reader->error, "wanted text for %s", what);
    *text = recording_text(reader->recording, found);
    return true;
}

static bool read_index(Reader *reader, const json_t *value, size_t count, const char *what,
                       size_t *index)
{
    *index = (size_t)json_integer_value(value);
    return (json_is_integer(value) && *index < count) ||
           FAIL(reader->error, "wanted the number of %s, below %zu", what, count);
}

static bool read_module(Reader *reader, const json_t *item)
{
    RecordedModule *module = ARRAY_ADD(&reader->recording->arena, &reader->recording->modules);

    if (!module)
        return FAIL_MEMORY(reader->error);
    for (Detail detail = DETAIL_NONE; detail <= DETAIL_LINES; detail++)
        if (text_equal(json_get_text(&reader->scratch, item, "symbols"), detail_name(detail)))
            module->detail = detail;
    return read_text(reader, json_object_get(item, "path"), "a path", &module->path) &&
           read_text(reader, json_object_get(item, "build_id"), "a build id", &module->build_id) &&
           (!module->build_id[strspn(module->build_id, "0123456789abcdef")] ||
            FAIL(reader->error, "wanted a build id in hexadecimal"));
}

static bool read_site(Reader *reader, const json_t *item)
{
    Recording *recording = reader->recording;
    const json_t *places = json_object_get(item, "places");
    Site *site = ARRAY_ADD(&recording->arena, &recording->sites);

    if (!site)
        return FAIL_MEMORY(reader->error);
    site->address = (uint64_t)json_get_integer(item, "address");
    site->jumped = json_get_flag(item, "jumped");
    for (size_t i = 0; i < json_array_size(places); i++) {
        const json_t *row = json_array_get(places, i);
        SourcePlace *place = ARRAY_ADD(&recording->arena, &site->places);

        if (!place)
            return FAIL_MEMORY(reader->error);
        place->line = (uint32_t)json_number_at(row, 3);
        if (!read_text(reader, json_array_get(row, 0), "a function", &place->function) ||
            !read_text(reader, json_array_get(row, 1), "a function's file", &place->home) ||
            !read_text(reader, json_array_get(row, 2), "a line's file", &place->file))
            return false;
    }
    return read_index(reader, json_object_get(item, "module"), recording->modules.count, "a module",
                      &site->module) &&
           (site->places.count || FAIL(reader->error, "wanted at least one place for a site"));
}

static bool read_stack(Reader *reader, const json_t *item)
{
    Recording *recording = reader->recording;
    const json_t *numbers = json_object_get(item, "sites");
    const json_t *arguments = json_object_get(item, "arguments");
    Stack *stack = ARRAY_ADD(&recording->arena, &recording->stacks);
    size_t *sites = arena_alloc(&recording->arena, json_array_size(numbers), sizeof *sites);

    if (!stack || !sites)
        return FAIL_MEMORY(reader->error);
    *stack = (Stack){sites, json_array_size(numbers), .guessed = json_get_flag(item, "guessed")};
    for (size_t i = 0; i < stack->depth; i++)
        if (!read_index(reader, json_array_get(numbers, i), recording->sites.count, "a site",
                        &sites[i]))
            return false;
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const json_t *row = json_array_get(arguments, i);
        Argument *argument = ARRAY_ADD(&recording->arena, &stack->arguments);

        if (!argument)
            return FAIL_MEMORY(reader->error);
        argument->level = json_number_at(row, 1);
        if (!read_index(reader, json_array_get(row, 0), stack->depth, "a frame",
                        &argument->depth) ||
            !read_text(reader, json_array_get(row, 2), "an argument", &argument->name) ||
            !read_text(reader, json_array_get(row, 3), "a value", &argument->text))
            return false;
    }
    return read_text(reader, json_object_get(item, "cut"), "`cut`", &stack->cut);
}

static bool read_thread(Reader *reader, const json_t *item)
{
    RecordedThread *thread = ARRAY_ADD(&reader->recording->arena, &reader->recording->threads);

    if (!thread)
        return FAIL_MEMORY(reader->error);
    thread->process = json_get_integer(item, "process");
    thread->id = json_get_integer(item, "id");
    return read_text(reader, json_object_get(item, "name"), "a thread's name", &thread->name);
}

static bool read_state(Reader *reader, const json_t *value, ThreadState *state)
{
    for (*state = THREAD_RUNNING; *state <= THREAD_STOPPED; ++*state)
        if (text_equal(json_string_value(value), thread_state_name(*state)))
            return true;
    return FAIL(reader->error, "wanted a thread's state, such as \"running\"");
}

static bool read_sample(Reader *reader, const json_t *item)
{
    Recording *recording = reader->recording;
    const json_t *sightings = json_object_get(item, "threads");
    Sample *sample = ARRAY_ADD(&recording->arena, &recording->samples);

    if (!sample)
        return FAIL_MEMORY(reader->error);
    sample->seconds = json_number_value(json_object_get(item, "seconds"));
    for (size_t i = 0; i < json_array_size(sightings); i++) {
        const json_t *row = json_array_get(sightings, i);
        Sighting *seen = ARRAY_ADD(&recording->arena, &sample->sightings);

        if (!seen)
            return FAIL_MEMORY(reader->error);
        seen->switches = json_number_at(row, 3);
        if (!read_index(reader, json_array_get(row, 0), recording->threads.count, "a thread",
                        &seen->thread) ||
            !read_index(reader, json_array_get(row, 1), recording->stacks.count, "a stack",
                        &seen->stack) ||
            !read_state(reader, json_array_get(row, 2), &seen->state) ||
            !read_text(reader, json_array_get(row, 4), "a system call", &seen->call) ||
            !read_text(reader, json_array_get(row, 5), "a system call's file", &seen->file))
            return false;
    }
    return sample->sightings.count || FAIL(reader->error, "wanted at least one thread in a sample");
}

static bool read_item(Reader *reader, const json_t *item)
{
    static const struct {
        const char *name;
        bool (*read)(Reader *, const json_t *);
    } kinds[] = {{"module", read_module},
                 {"site", read_site},
                 {"stack", read_stack},
                 {"thread", read_thread},
                 {"sample", read_sample}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(json_get_text(&reader->scratch, item, "is"), kinds[i].name))
            return kinds[i].read(reader, item);
    return FAIL(reader->error, "wanted a module, site, stack, thread or sample");
}

static bool read_header(Reader *reader, const json_t *header, uint64_t *samples)
{
    Recording *recording = reader->recording;
    int64_t version = json_get_integer(header, "version");

    if (!text_equal(json_get_text(&reader->scratch, header, "format"), "hone-recording"))
        return FAIL(reader->error, "not a recording; `hone pause -o FILE` makes one");
    if (version != RECORDING_VERSION)
        return FAIL(reader->error,
                    "the recording has version %" PRId64 ", and this Hone reads version %d; "
                    "use a newer Hone",
                    version, RECORDING_VERSION);
    recording->seconds = json_number_value(json_object_get(header, "seconds"));
    recording->median_stop = json_number_value(json_object_get(header, "median_stop"));
    recording->whole_run = json_get_flag(header, "whole_run");
    recording->has_values = json_get_flag(header, "values");
    recording->status = (int)json_get_integer(header, "status");
    *samples = (uint64_t)json_get_integer(header, "samples");
    return read_text(reader, json_object_get(header, "program"), "the program",
                     &recording->program);
}

bool recording_decode(Bytes bytes, Recording *recording, Error *error)
{
    Reader reader = {recording, .error = error};
    Lines lines = lines_over(&recording->arena, bytes);
    Bytes line;
    uint64_t samples = 0;
    json_t *item = lines_next(&lines, &line) ? json_decode(line, error) : NULL;
    bool ok = read_header(&reader, item, &samples);

    while (ok && lines_next(&lines, &line)) {
        if (!line.size)
            continue;
        json_decref(item);
        item = json_decode(line, error);
        ok = (item && read_item(&reader, item) && arena_check(&reader.scratch, error)) ||
             FAIL_IN(error, "line %zu", lines.number);
        arena_free(&reader.scratch);
    }
    json_decref(item);
    arena_free(&reader.scratch);
    if (ok && (!samples || samples != recording->samples.count))
        return FAIL(error,
                    "the recording is incomplete: it holds %zu of %" PRIu64
                    " samples; copy or record it again",
                    recording->samples.count, samples);
    return ok && arena_check(&recording->arena, error);
}

bool recording_load(const char *path, Recording *recording, Error *error)
{
    Arena arena = {0};
    Bytes bytes;
    bool ok = file_read(&arena, path, &bytes, error) &&
              (recording_decode(bytes, recording, error) || FAIL_IN(error, "%s", path));

    arena_free(&arena);
    return ok;
}
