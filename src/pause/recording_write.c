/* A recording is JSON, a line to an item, so that neither side holds it all as a tree. */
#include "pause/recording.h"

#include "base/file.h"
#include "base/json.h"

static void add_line(Buffer *out, json_t *item)
{
    Arena arena = {0};

    buffer_format(out, "%s\n", json_encode(&arena, item));
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

static json_t *json_of_site(const Site *site)
{
    json_t *places = json_array();

    for (size_t i = 0; i < site->places.count; i++) {
        const SourcePlace *place = &site->places.items[i];

        json_array_append_new(places, json_pack("[oooI]", json_text(place->function),
                                                json_text(place->home), json_text(place->file),
                                                (json_int_t)place->line));
    }
    return json_pack("{ss sI sI sb so}", "is", "site", "module", (json_int_t)site->module,
                     "address", (json_int_t)site->address, "jumped", site->jumped, "places",
                     places);
}

static json_t *json_of_stack(const Stack *stack)
{
    json_t *sites = json_array(), *arguments = json_array();

    for (size_t i = 0; i < stack->depth; i++)
        json_array_append_new(sites, json_integer((json_int_t)stack->sites[i]));
    for (size_t i = 0; i < stack->arguments.count; i++) {
        const Argument *argument = &stack->arguments.items[i];

        json_array_append_new(
            arguments, json_pack("[IIoo]", (json_int_t)argument->depth, (json_int_t)argument->level,
                                 json_text(argument->name), json_text(argument->text)));
    }
    return json_pack("{ss so so sb so}", "is", "stack", "sites", sites, "cut",
                     json_text(stack->cut), "guessed", stack->guessed, "arguments", arguments);
}

static json_t *json_of_sample(const Sample *sample)
{
    json_t *sightings = json_array();

    for (size_t i = 0; i < sample->sightings.count; i++) {
        const Sighting *seen = &sample->sightings.items[i];

        json_array_append_new(
            sightings, json_pack("[IIsIoo]", (json_int_t)seen->thread, (json_int_t)seen->stack,
                                 thread_state_name(seen->state), (json_int_t)seen->switches,
                                 json_text(seen->call), json_text(seen->file)));
    }
    return json_pack("{ss sf so}", "is", "sample", "seconds", sample->seconds, "threads",
                     sightings);
}

Bytes recording_encode(Arena *arena, const Recording *recording)
{
    Buffer out = {0};

    add_line(&out,
             json_pack("{ss si so sf sb sb si sf sI}", "format", "hone-recording", "version",
                       RECORDING_VERSION, "program", json_text(recording->program), "seconds",
                       recording->seconds, "whole_run", recording->whole_run, "values",
                       recording->has_values, "status", recording->status, "median_stop",
                       recording->median_stop, "samples", (json_int_t)recording->samples.count));
    for (size_t i = 0; i < recording->modules.count; i++) {
        const RecordedModule *module = &recording->modules.items[i];

        add_line(&out, json_pack("{ss so so ss}", "is", "module", "path", json_text(module->path),
                                 "build_id", json_text(module->build_id), "symbols",
                                 detail_name(module->detail)));
    }
    for (size_t i = 0; i < recording->sites.count; i++)
        add_line(&out, json_of_site(&recording->sites.items[i]));
    for (size_t i = 0; i < recording->stacks.count; i++)
        add_line(&out, json_of_stack(&recording->stacks.items[i]));
    for (size_t i = 0; i < recording->threads.count; i++) {
        const RecordedThread *thread = &recording->threads.items[i];

        add_line(&out,
                 json_pack("{ss sI sI so}", "is", "thread", "process", (json_int_t)thread->process,
                           "id", (json_int_t)thread->id, "name", json_text(thread->name)));
    }
    for (size_t i = 0; i < recording->samples.count; i++)
        add_line(&out, json_of_sample(&recording->samples.items[i]));
    return buffer_into_bytes(&out, arena);
}

bool recording_save(const Recording *recording, const char *path, Error *error)
{
    Arena arena = {0};
    Bytes bytes = recording_encode(&arena, recording);
    bool ok = arena_check(&arena, error) && file_write_private(path, bytes, error);

    arena_free(&arena);
    return ok;
}
