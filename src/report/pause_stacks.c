/* Whole stacks: for a reader, and folded for flame graphs. */
#include "report/pause_views.h"

#include "analysis/symbols.h"
#include "base/path.h"

#include <inttypes.h>

const char *system_call_text(const PauseView *view, const char *call, const char *file)
{
    return *file ? arena_format(view->arena, "%s (%s)", call, path_shorten(view->folder, file))
                 : call;
}

void text_of_frames(Buffer *out, const PauseView *view, const StackFrames *frames, size_t from,
                    size_t most)
{
    for (size_t i = from + 1; i-- && most--;) {
        const StackFrame *frame = &frames->items[i];
        const SourcePlace *place = frame->place;
        const char *source = source_line(view->arena, view->sources, place->file, place->line);

        buffer_format(out, "    %s  ",
                      view->all ? place->function : brief_name(view->arena, place->function));
        if (place->line)
            buffer_format(out, "%s:%u", path_shorten(view->folder, place->file), place->line);
        else
            buffer_format(out, "%s 0x%" PRIx64, path_name(frame->module->path), frame->address);
        buffer_text(out, frame->inlined  ? ", inlined\n"
                         : frame->jumped ? ", left by a tail call\n"
                                         : "\n");
        if (source)
            buffer_format(out, "        | %s\n", source);
        for (size_t j = 0; j < frame->argument_count; j++)
            buffer_format(out, "        %s = %s\n", frame->arguments[j].name,
                          frame->arguments[j].text);
    }
}

static void add_sighting(Buffer *out, const PauseView *view, const Sample *sample,
                         const Sighting *seen)
{
    const RecordedThread *thread = &view->recording->threads.items[seen->thread];
    const Stack *stack = &view->recording->stacks.items[seen->stack];
    Arena arena = {0};
    StackFrames frames = frames_of(&arena, view->recording, seen->stack);

    buffer_format(out, "  Thread %" PRId64 " \"%s\"", thread->id, thread->name);
    if (view->findings->processes > 1)
        buffer_format(out, " of process %" PRId64, thread->process);
    buffer_format(out, ", %s%s%s%s\n", thread_state_name(seen->state), *seen->call ? " in " : "",
                  system_call_text(view, seen->call, seen->file),
                  findings_count(view->findings, sample, seen) ? "" : ", not counted");
    if (frames.count)
        text_of_frames(out, view, &frames, frames.count - 1, SIZE_MAX);
    if (*stack->cut)
        buffer_format(out, "    ... cut short: %s\n", stack->cut);
    if (stack->guessed)
        buffer_text(out, "    (some callers are guessed)\n");
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

void text_of_samples(Buffer *out, const PauseView *view)
{
    for (size_t i = view->first_sample; i < view->first_sample + view->sample_count; i++) {
        const Sample *sample = &view->recording->samples.items[i];
        size_t apart = 0;

        buffer_format(out, "Sample %zu, at %.3f s\n", i + 1, sample->seconds);
        for (size_t j = 0; j < sample->sightings.count; j++) {
            const Sighting *seen = &sample->sightings.items[j];

            if (view->all || view->sample_count == 1 ||
                findings_count(view->findings, sample, seen))
                add_sighting(out, view, sample, seen);
            else
                apart++;
        }
        if (apart)
            buffer_format(out, "  and %zu idle thread%s\n", apart, plural(apart));
        buffer_text(out, "\n");
    }
}

/* The format has no escapes for its separators. */
static void add_folded_name(Buffer *out, const char *separator, const char *name)
{
    buffer_text(out, separator);
    for (; *name; name++)
        buffer_add(out, *name == ';' ? ":" : (unsigned char)*name < ' ' ? "?" : name, 1);
}

static const char *fold(Arena *arena, const PauseView *view, const Sighting *seen, bool counts)
{
    const Recording *recording = view->recording;
    Arena scratch = {0};
    StackFrames frames = frames_of(&scratch, recording, seen->stack);
    Buffer line = {0};

    add_folded_name(&line, counts ? "" : "[idle];", recording->threads.items[seen->thread].name);
    if (*recording->stacks.items[seen->stack].cut)
        buffer_text(&line, ";[cut short]");
    for (size_t i = 0; i < frames.count; i++)
        add_folded_name(&line, ";", frames.items[i].place->function);
    if (*seen->call)
        add_folded_name(&line, ";", arena_format(&scratch, "[%s]", seen->call));
    line.exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return buffer_into_text(&line, arena);
}

void folded_stacks(Buffer *out, const PauseView *view)
{
    Arena arena = {0};
    Words lines = {0};
    Table known = {0};

    for (size_t i = 0; i < view->recording->samples.count; i++) {
        const Sample *sample = &view->recording->samples.items[i];

        for (size_t j = 0; j < sample->sightings.count && !arena.exhausted; j++) {
            const Sighting *seen = &sample->sightings.items[j];
            bool counts = findings_count(view->findings, sample, seen);
            uint64_t key =
                table_mix(table_mix((uintptr_t)seen->call, seen->stack), 2 * seen->thread + counts);
            size_t first;

            if (!counts && !view->all)
                continue;
            words_add(&arena, &lines,
                      lines.count && table_find(&known, key, &first)
                          ? lines.items[first]
                          : fold(&arena, view, seen, counts));
            table_add_once(&arena, &known, key, lines.count - 1);
        }
    }
    words_sort(&lines);
    for (size_t start = 0, end = 0; start < lines.count; start = end) {
        while (end < lines.count && text_equal(lines.items[start], lines.items[end]))
            end++;
        buffer_format(out, "%s %zu\n", lines.items[start], end - start);
    }
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}
