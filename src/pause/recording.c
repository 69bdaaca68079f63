#include "pause/recording.h"

#include "base/digest.h"

const char *recording_text(Recording *recording, const char *text)
{
    uint64_t key = digest_name(text);
    size_t index;

    for (size_t probe = 0; table_next(&recording->text_index, key, &probe, &index);)
        if (text_equal(recording->texts.items[index], text))
            return recording->texts.items[index];

    const char *copy = arena_text(&recording->arena, text);
    words_add(&recording->arena, &recording->texts, copy);
    if (!recording->arena.exhausted)
        table_add(&recording->arena, &recording->text_index, key, recording->texts.count - 1);
    return copy;
}

size_t recording_site(Recording *recording, size_t module, uint64_t address, bool jumped)
{
    uint64_t key = table_mix(address, module);
    size_t index;

    for (size_t probe = 0; table_next(&recording->site_index, key, &probe, &index);)
        if (recording->sites.items[index].module == module &&
            recording->sites.items[index].address == address &&
            recording->sites.items[index].jumped == jumped)
            return index;

    Site *site = ARRAY_ADD(&recording->arena, &recording->sites);
    if (!site)
        return 0;
    *site = (Site){.module = module, .address = address, .jumped = jumped};
    table_add(&recording->arena, &recording->site_index, key, recording->sites.count - 1);
    return recording->sites.count - 1;
}

static bool stacks_equal(const Stack *a, const Stack *b)
{
    return a->depth == b->depth && a->guessed == b->guessed && text_equal(a->cut, b->cut) &&
           !a->arguments.count && !b->arguments.count &&
           (!a->depth || memcmp(a->sites, b->sites, a->depth * sizeof *a->sites) == 0);
}

size_t recording_stack(Recording *recording, const Stack *stack)
{
    uint64_t key = stack->depth;
    size_t index;

    for (size_t i = 0; i < stack->depth; i++)
        key = table_mix(key, stack->sites[i]);
    for (size_t probe = 0; table_next(&recording->stack_index, key, &probe, &index);)
        if (stacks_equal(&recording->stacks.items[index], stack))
            return index;

    Stack *added = ARRAY_ADD(&recording->arena, &recording->stacks);
    if (!added)
        return 0;
    *added = *stack;
    added->sites = arena_copy(&recording->arena, stack->sites, stack->depth, sizeof *stack->sites);
    if (added->sites && !stack->arguments.count)
        table_add(&recording->arena, &recording->stack_index, key, recording->stacks.count - 1);
    return recording->stacks.count - 1;
}

bool recording_uses_module(const Recording *recording, size_t module)
{
    for (size_t i = 0; i < recording->sites.count; i++)
        if (recording->sites.items[i].module == module)
            return true;
    return false;
}

void recording_drop_empty_samples(Recording *recording)
{
    size_t kept = 0;

    for (size_t i = 0; i < recording->samples.count; i++)
        if (recording->samples.items[i].sightings.count)
            recording->samples.items[kept++] = recording->samples.items[i];
    recording->samples.count = kept;
}

bool recording_keep_threads(Recording *recording, const char *const *patterns, Error *error)
{
    Words names = {0};

    for (size_t i = 0; i < recording->samples.count; i++) {
        Sample *sample = &recording->samples.items[i];
        size_t kept = 0;

        for (size_t j = 0; j < sample->sightings.count; j++) {
            Sighting sighting = sample->sightings.items[j];

            if (text_matches(recording->threads.items[sighting.thread].name, patterns))
                sample->sightings.items[kept++] = sighting;
        }
        sample->sightings.count = kept;
    }
    recording_drop_empty_samples(recording);
    if (recording->samples.count)
        return true;
    for (size_t i = 0; i < recording->threads.count; i++)
        words_add_once(&recording->arena, &names, recording->threads.items[i].name);
    return FAIL(error, "no sampled thread matches --thread %s; the threads' names are: %s",
                patterns[0], words_join(&recording->arena, &names, ", "));
}

void recording_drop_values(Recording *recording)
{
    for (size_t i = 0; i < recording->stacks.count; i++)
        recording->stacks.items[i].arguments = (Arguments){0};
    recording->has_values = false;
}

void recording_free(Recording *recording)
{
    arena_free(&recording->arena);
    *recording = (Recording){0};
}

const char *detail_name(Detail detail)
{
    return LIST("none", "names", "lines")[detail];
}

const char *thread_state_name(ThreadState state)
{
    return LIST("running", "waiting", "joining", "stopped")[state];
}
