#include "pause/findings.h"

#include "pause/predicates.h"

#include <stdlib.h>

typedef ARRAY(size_t) Numbers;

typedef struct {
    const Recording *recording;
    const Words *patterns;
    Findings *findings;
    Numbers *of_stack; /* the findings that each stack hits, once it has been met */
    Table bystander_threads;
} Tally;

/* Of those in a sample, only the threads of the lowest standing count. */
typedef enum { STANDING_BUSY, STANDING_IDLE, STANDING_JOINING } Standing;

static Standing standing_of(const Findings *findings, const Sighting *sighting)
{
    if (sighting->state == THREAD_JOINING)
        return STANDING_JOINING;
    return findings->idle[sighting->thread] ? STANDING_IDLE : STANDING_BUSY;
}

static Standing lowest_standing(const Findings *findings, const Sample *sample)
{
    Standing lowest = STANDING_JOINING;

    for (size_t i = 0; i < sample->sightings.count && lowest != STANDING_BUSY; i++)
        if (standing_of(findings, &sample->sightings.items[i]) < lowest)
            lowest = standing_of(findings, &sample->sightings.items[i]);
    return lowest;
}

bool findings_count(const Findings *findings, const Sample *sample, const Sighting *sighting)
{
    return standing_of(findings, sighting) == lowest_standing(findings, sample);
}

static void find_idle_threads(const Recording *recording, Findings *findings)
{
    struct {
        const Sighting *first;
        bool ran;
    } *threads = arena_alloc(&findings->arena, recording->threads.count, sizeof *threads);
    Table ids = {0}, processes = {0};

    findings->idle = arena_alloc(&findings->arena, recording->threads.count, sizeof(bool));
    for (size_t i = 0; findings->idle && threads && i < recording->samples.count; i++) {
        for (size_t j = 0; j < recording->samples.items[i].sightings.count; j++) {
            const Sighting *seen = &recording->samples.items[i].sightings.items[j];
            const RecordedThread *thread = &recording->threads.items[seen->thread];
            const Sighting **first = &threads[seen->thread].first;

            threads[seen->thread].ran |=
                seen->state == THREAD_RUNNING || (*first && (*first)->switches != seen->switches);
            findings->idle[seen->thread] = *first && !threads[seen->thread].ran;
            if (*first)
                continue;
            *first = seen;
            table_add_once(&findings->arena, &ids, (uint64_t)thread->id, 0);
            table_add_once(&findings->arena, &processes, (uint64_t)thread->process, 0);
        }
    }
    findings->threads = ids.count;
    findings->processes = processes.count;
}

/* The recording keeps one copy of each text, so an address stands for it. */
static size_t find_or_add(Findings *findings, Finding wanted)
{
    uint64_t key = table_mix(table_mix((uintptr_t)wanted.name, (uintptr_t)wanted.file),
                             table_mix((uintptr_t)wanted.caller, wanted.line));
    size_t index;

    if (!wanted.caller)
        wanted.caller = "";
    if (!wanted.file)
        wanted.file = "";
    for (size_t probe = 0; table_next(&findings->index, key, &probe, &index);) {
        Finding *found = &findings->list.items[index];

        if (found->type == wanted.type && found->line == wanted.line &&
            text_equal(found->name, wanted.name) && text_equal(found->file, wanted.file) &&
            text_equal(found->caller, wanted.caller)) {
            found->inner &= wanted.inner;
            return index;
        }
    }

    Finding *added = ARRAY_ADD(&findings->arena, &findings->list);
    if (!added)
        return 0;
    *added = wanted;
    table_add(&findings->arena, &findings->index, key, findings->list.count - 1);
    return findings->list.count - 1;
}

static void add_to(Findings *findings, Numbers *numbers, Finding wanted)
{
    size_t index = find_or_add(findings, wanted), *added = ARRAY_ADD(&findings->arena, numbers);

    if (added)
        *added = index;
}

static void add_frame(Findings *findings, Numbers *numbers, const StackFrames *frames,
                      size_t height)
{
    const StackFrame *frame = &frames->items[height], *caller = height ? frame - 1 : NULL;
    const SourcePlace *place = frame->place;
    bool inner = frame->in_runtime && caller && caller->in_runtime && !caller->is_start_up;

    /* main is context, but the lines in it are not. */
    if (place->line && (!frame->is_start_up || frame->is_main))
        add_to(findings, numbers,
               (Finding){FINDING_LINE, place->function, .file = place->file, .line = place->line,
                         .inner = frame->in_runtime, .height = height});
    if (frame->is_start_up)
        return;
    add_to(findings, numbers,
           (Finding){FINDING_FUNCTION, place->function, .file = place->home, .inner = inner,
                     .height = height});
    if (caller && (!caller->is_start_up || caller->is_main))
        add_to(findings, numbers,
               (Finding){FINDING_CALL, place->function, caller->place->function, place->home,
                         .inner = inner, .height = height});
}

static void study_stack(Tally *tally, size_t stack)
{
    Findings *findings = tally->findings;
    Numbers *numbers = &tally->of_stack[stack];
    Arena arena = {0};
    StackFrames frames = frames_of(&arena, tally->recording, stack);

    /* Even an empty list is then known to have been studied. */
    numbers->items = arena_alloc(&findings->arena, 0, 0);
    for (size_t i = 0; i < frames.count; i++)
        add_frame(findings, numbers, &frames, i);
    for (WorkKind kind = 0; kind < WORK_KINDS; kind++)
        if (frames_are_of_kind(&frames, kind))
            add_to(findings, numbers, (Finding){FINDING_KIND, .name = work_kind_name(kind)});
    for (size_t i = 0; i < tally->patterns->count; i++)
        if (frames_match(&frames, tally->patterns->items[i]))
            add_to(findings, numbers,
                   (Finding){FINDING_PATTERN, .name = tally->patterns->items[i]});
    findings->arena.exhausted |= arena.exhausted;
    arena_free(&arena);
}

static void hit(Findings *findings, size_t index, size_t sample)
{
    if (findings->arena.exhausted || findings->list.items[index].latest == sample + 1)
        return;

    Finding *finding = &findings->list.items[index];
    if (!finding->hits++)
        finding->example = sample;
    finding->latest = sample + 1;
}

static void count_sighting(Tally *tally, const Sighting *seen, size_t sample)
{
    Findings *findings = tally->findings;
    const Stack *stack = &tally->recording->stacks.items[seen->stack];
    const Numbers *numbers = &tally->of_stack[seen->stack];
    WorkKind kind;

    if (!numbers->items)
        study_stack(tally, seen->stack);
    findings->sightings++;
    findings->cut += *stack->cut != '\0';
    findings->guessed += stack->guessed;
    for (size_t i = 0; i < numbers->count; i++)
        hit(findings, numbers->items[i], sample);
    if (*seen->call)
        hit(findings,
            find_or_add(findings, (Finding){FINDING_SYSTEM_CALL, seen->call, .file = seen->file}),
            sample);
    if (sighting_kind(seen, &kind))
        hit(findings, find_or_add(findings, (Finding){FINDING_KIND, .name = work_kind_name(kind)}),
            sample);
    for (size_t i = 0; i < tally->patterns->count; i++)
        if (sighting_matches(seen, tally->patterns->items[i]))
            hit(findings,
                find_or_add(findings,
                            (Finding){FINDING_PATTERN, .name = tally->patterns->items[i]}),
                sample);
}

static bool are_alike(const Recording *recording, const Sighting *a, const Sighting *b)
{
    const Stack *first = &recording->stacks.items[a->stack],
                *second = &recording->stacks.items[b->stack];

    /* With values, equal frames are still separate stacks. */
    return a->call == b->call && a->file == b->file && first->depth == second->depth &&
           (first == second ||
            memcmp(first->sites, second->sites, first->depth * sizeof *first->sites) == 0);
}

static void count_bystander(Tally *tally, const Sighting *seen, size_t sample)
{
    Findings *findings = tally->findings;
    size_t index = 0;

    while (index < findings->bystanders.count &&
           !are_alike(tally->recording, &findings->bystanders.items[index].example, seen))
        index++;
    if (index == findings->bystanders.count && !ARRAY_ADD(&findings->arena, &findings->bystanders))
        return;

    Bystanders *group = &findings->bystanders.items[index];
    size_t known = tally->bystander_threads.count;
    if (!group->hits)
        group->example = *seen;
    group->hits += group->latest != sample + 1;
    group->latest = sample + 1;
    table_add_once(&findings->arena, &tally->bystander_threads,
                   (uint64_t)index << 32 | seen->thread, 0);
    group->threads += tally->bystander_threads.count - known;
}

static int compare_findings(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    int order[] = {COMPARE(b->hits, a->hits),       COMPARE(a->type, b->type),
                   COMPARE(a->example, b->example), COMPARE(a->height, b->height),
                   strcmp(a->name, b->name),        strcmp(a->file, b->file),
                   strcmp(a->caller, b->caller),    COMPARE(a->line, b->line)};

    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (order[i])
            return order[i];
    return 0;
}

/* A lock wait must not sink below a pool's many idle threads, so the rarest come first. */
static int compare_bystanders(const void *left, const void *right)
{
    const Bystanders *a = left, *b = right;

    return a->hits != b->hits         ? COMPARE(b->hits, a->hits)
           : a->threads != b->threads ? COMPARE(a->threads, b->threads)
                                      : COMPARE(a->example.thread, b->example.thread);
}

static void rank(Findings *findings)
{
    Finding *list = findings->list.items;

    if (findings->list.count)
        qsort(list, findings->list.count, sizeof *list, compare_findings);
    if (findings->bystanders.count)
        qsort(findings->bystanders.items, findings->bystanders.count, sizeof(Bystanders),
              compare_bystanders);
    for (size_t i = 0; findings->samples && i < findings->list.count; i++)
        list[i].estimate = i && list[i].hits == list[i - 1].hits
                               ? list[i - 1].estimate
                               : share_estimate(list[i].hits, findings->samples);
    findings->index = (Table){0};
}

bool findings_make(const Recording *recording, const Words *patterns, Findings *findings,
                   Error *error)
{
    Tally tally = {recording, patterns, findings,
                   .of_stack =
                       arena_alloc(&findings->arena, recording->stacks.count, sizeof(Numbers))};

    find_idle_threads(recording, findings);
    for (size_t i = 0; i < patterns->count; i++)
        find_or_add(findings, (Finding){FINDING_PATTERN, .name = patterns->items[i]});
    for (size_t i = 0; i < recording->samples.count && !findings->arena.exhausted; i++) {
        const Sample *sample = &recording->samples.items[i];
        Standing lowest = lowest_standing(findings, sample);

        findings->samples += sample->sightings.count > 0;
        for (size_t j = 0; j < sample->sightings.count; j++)
            if (standing_of(findings, &sample->sightings.items[j]) == lowest)
                count_sighting(&tally, &sample->sightings.items[j], i);
            else
                count_bystander(&tally, &sample->sightings.items[j], i);
    }
    if (!arena_check(&findings->arena, error))
        return false;
    rank(findings);
    return true;
}

bool finding_is_shown(const Finding *finding)
{
    return finding->hits >= 2 || finding->type == FINDING_PATTERN;
}

const char *finding_type_name(FindingType type)
{
    return LIST("function", "line", "call", "kind", "system_call", "pattern")[type];
}

void findings_free(Findings *findings)
{
    arena_free(&findings->arena);
    *findings = (Findings){0};
}
