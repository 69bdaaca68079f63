/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
#include "report/pause_views.h"

#include <math.h>

static json_t *text_or_null(const char *text)
{
    return json_text(text && *text ? text : NULL);
}

static json_t *line_or_null(uint32_t line)
{
    return line ? json_integer(line) : json_null();
}

static json_t *json_of_subject(const Finding *finding)
{
    json_t *subject = json_pack("{ss}", "type", finding_type_name(finding->type));
    bool in_code = finding->type <= FINDING_CALL;

    json_object_set_new(subject, in_code ? "function" : "name", json_text(finding->name));
    if (in_code || finding->type == FINDING_SYSTEM_CALL)
        json_object_set_new(subject, "file", text_or_null(finding->file));
    if (in_code)
        json_object_set_new(subject, "line", line_or_null(finding->line));
    if (finding->type == FINDING_CALL)
        json_object_set_new(subject, "caller", json_text(finding->caller));
    return subject;
}

static json_t *json_of_findings(const PauseView *view, FindingType first, FindingType last)
{
    json_t *list = json_array();

    for (size_t i = 0; i < view->findings->list.count; i++) {
        const Finding *finding = &view->findings->list.items[i];
        const ShareEstimate *estimate = &finding->estimate;

        if (finding->type < first || finding->type > last || !finding_is_shown(finding))
            continue;

        json_t *item = json_of_subject(finding);
        json_object_update_new(
            item,
            json_pack("{so sf s[ff] sf s[ff] sf so so}", "hits", json_count(finding->hits), "share",
                      estimate->share.value, "interval", estimate->share.low, estimate->share.high,
                      "speedup", estimate->speedup.value, "speedup_interval", estimate->speedup.low,
                      estimate->speedup.high, "mean_share", estimate->mean_share, "mean_speedup",
                      isinf(estimate->mean_speedup) ? json_null()
                                                    : json_real(estimate->mean_speedup),
                      "example", finding->hits ? json_count(finding->example + 1) : json_null()));
        json_object_set_new(item, "inner", json_boolean(finding->inner));
        if (finding->type == FINDING_LINE)
            json_object_set_new(
                item, "source",
                json_text(source_line(view->arena, view->sources, finding->file, finding->line)));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *json_of_frame(const PauseView *view, const StackFrame *frame)
{
    const SourcePlace *place = frame->place;
    json_t *item =
        json_pack("{so so so so so so sb sb}", "function", json_text(place->function), "file",
                  text_or_null(place->file), "line", line_or_null(place->line), "source",
                  json_text(source_line(view->arena, view->sources, place->file, place->line)),
                  "module", json_text(frame->module->path), "address", json_hash(frame->address),
                  "inlined", frame->inlined, "tail_call", frame->jumped);

    if (view->recording->has_values) {
        json_t *arguments = json_object();

        for (size_t i = 0; i < frame->argument_count; i++)
            json_object_set_new(arguments, frame->arguments[i].name,
                                json_text(frame->arguments[i].text));
        json_object_set_new(item, "arguments", arguments);
    }
    return item;
}

static json_t *json_of_stack(const PauseView *view, size_t stack)
{
    Arena arena = {0};
    StackFrames frames = frames_of(&arena, view->recording, stack);
    json_t *list = json_array();

    for (size_t i = frames.count; i--;)
        json_array_append_new(list, json_of_frame(view, &frames.items[i]));
    view->arena->exhausted |= arena.exhausted;
    arena_free(&arena);
    return list;
}

/* With `shared`, it has the number of its stack in place of the frames. */
static json_t *json_of_sighting(const PauseView *view, const Sighting *seen, bool shared)
{
    const RecordedThread *thread = &view->recording->threads.items[seen->thread];
    const Stack *stack = &view->recording->stacks.items[seen->stack];

    return json_pack("{sI sI so ss so so so sb so}", "process", (json_int_t)thread->process,
                     "thread", (json_int_t)thread->id, "name", json_text(thread->name), "state",
                     thread_state_name(seen->state), "system_call", text_or_null(seen->call),
                     "file", text_or_null(seen->file), "cut", text_or_null(stack->cut), "guessed",
                     stack->guessed, shared ? "stack" : "frames",
                     shared ? json_count(seen->stack) : json_of_stack(view, seen->stack));
}

static json_t *json_of_samples(const PauseView *view, size_t first, size_t count, bool shared)
{
    json_t *list = json_array();

    for (size_t i = first; i < first + count; i++) {
        const Sample *sample = &view->recording->samples.items[i];
        json_t *threads = json_array();

        for (size_t j = 0; j < sample->sightings.count; j++) {
            const Sighting *seen = &sample->sightings.items[j];
            json_t *item = json_of_sighting(view, seen, shared);

            json_object_set_new(item, "counted",
                                json_boolean(findings_count(view->findings, sample, seen)));
            json_array_append_new(threads, item);
        }
        json_array_append_new(list, json_pack("{so sf so}", "sample", json_count(i + 1), "seconds",
                                              sample->seconds, "threads", threads));
    }
    return list;
}

/* The index of the frame in `distinct`, to which it is added if it is new. */
static size_t share_frame(const PauseView *view, const StackFrame *frame, Table *known,
                          json_t *distinct)
{
    uint64_t key = table_mix(table_mix((uintptr_t)frame->place, (uintptr_t)frame->arguments),
                             frame->is_start_up);
    size_t index;

    if (table_find(known, key, &index))
        return index;

    json_t *item = json_of_frame(view, frame);
    json_object_set_new(item, "runtime", json_boolean(frame->in_runtime));
    json_object_set_new(item, "start_up", json_boolean(frame->is_start_up && !frame->is_main));
    index = json_array_size(distinct);
    json_array_append_new(distinct, item);
    table_add(view->arena, known, key, index);
    return index;
}

json_t *json_of_shared_samples(const PauseView *view)
{
    json_t *distinct = json_array(), *stacks = json_array();
    Table known = {0};

    for (size_t stack = 0; stack < view->recording->stacks.count; stack++) {
        Arena arena = {0};
        StackFrames frames = frames_of(&arena, view->recording, stack);
        json_t *list = json_array();

        for (size_t i = frames.count; i--;)
            json_array_append_new(
                list, json_count(share_frame(view, &frames.items[i], &known, distinct)));
        json_array_append_new(stacks, list);
        view->arena->exhausted |= arena.exhausted;
        arena_free(&arena);
    }
    return json_pack("{so so so}", "frames", distinct, "stacks", stacks, "samples",
                     json_of_samples(view, 0, view->recording->samples.count, true));
}

static json_t *json_of_bystanders(const PauseView *view)
{
    json_t *list = json_array();

    for (size_t i = 0; i < view->findings->bystanders.count; i++) {
        const Bystanders *group = &view->findings->bystanders.items[i];
        json_t *item = json_of_sighting(view, &group->example, false);

        json_object_set_new(item, "threads", json_count(group->threads));
        json_object_set_new(item, "hits", json_count(group->hits));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *json_of_modules(const Recording *recording)
{
    json_t *list = json_array();

    for (size_t i = 0; i < recording->modules.count; i++) {
        const RecordedModule *module = &recording->modules.items[i];

        if (recording_uses_module(recording, i))
            json_array_append_new(list, json_pack("{so so ss}", "path", json_text(module->path),
                                                  "build_id", text_or_null(module->build_id),
                                                  "symbols", detail_name(module->detail)));
    }
    return list;
}

static json_t *json_of_changes(const PauseView *view)
{
    json_t *list = json_array();

    for (size_t i = 0; i < view->changes.count; i++) {
        const Change *change = &view->changes.items[i];
        json_t *item = json_of_subject(change->finding);

        json_object_update_new(
            item,
            json_pack("{so so sf s[ff] sb}", "hits_before", json_count(change->hits_before), "hits",
                      json_count(change->hits), "change", change->change.value, "interval",
                      change->change.low, change->change.high, "clear", change_is_clear(change)));
        json_array_append_new(list, item);
    }
    return json_pack("{so sf so}", "samples", json_count(view->earlier_findings->samples),
                     "seconds", view->earlier->seconds, "changes", list);
}

json_t *json_of_pause(const PauseView *view)
{
    const Recording *recording = view->recording;
    const Findings *findings = view->findings;
    json_t *document = json_pack(
        "{so sf so so so so so so so so so sf so so so so}", "samples",
        json_count(findings->samples), "seconds", recording->seconds, "program",
        json_text(recording->program), "threads", json_count(findings->threads), "processes",
        json_count(findings->processes), "status",
        recording->status < 0 ? json_null() : json_integer(recording->status), "findings",
        json_of_findings(view, FINDING_FUNCTION, FINDING_CALL), "kinds",
        json_of_findings(view, FINDING_KIND, FINDING_KIND), "system_calls",
        json_of_findings(view, FINDING_SYSTEM_CALL, FINDING_SYSTEM_CALL), "patterns",
        json_of_findings(view, FINDING_PATTERN, FINDING_PATTERN), "idle", json_of_bystanders(view),
        "unseen", share_maybe_unseen(findings->samples), "cut_short", json_count(findings->cut),
        "median_stop", recording->median_stop > 0 ? json_real(recording->median_stop) : json_null(),
        "modules", json_of_modules(recording), "recording", json_text(view->path));

    if (view->sample_count)
        json_object_set_new(document, "stacks",
                            json_of_samples(view, view->first_sample, view->sample_count, false));
    if (view->earlier)
        json_object_set_new(document, "against", json_of_changes(view));
    return document;
}
