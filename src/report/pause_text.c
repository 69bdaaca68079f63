#include "report/pause_views.h"

#include "analysis/symbols.h"
#include "base/path.h"

enum { BYSTANDER_FRAMES = 3, LONGEST_SOURCE = 70 };

static const char *factor_text(Arena *arena, double factor)
{
    return arena_format(arena, "%.*f", factor < 2 ? 2 : factor < 20 ? 1 : 0, factor);
}

static const char *subject_of(const PauseView *view, const Finding *finding)
{
    Arena *arena = view->arena;
    const char *name = brief_name(arena, finding->name);

    switch (finding->type) {
    case FINDING_LINE:
        return arena_format(arena, "%s:%u in %s", path_shorten(view->folder, finding->file),
                            finding->line, name);
    case FINDING_CALL:
        return arena_format(arena, "%s -> %s", brief_name(arena, finding->caller), name);
    case FINDING_SYSTEM_CALL:
        return system_call_text(view, finding->name, finding->file);
    default:
        return name;
    }
}

static void add_finding(Buffer *out, const PauseView *view, const Finding *finding)
{
    Arena *arena = view->arena;
    Estimate share = finding->estimate.share, speedup = finding->estimate.speedup;
    const char *source = source_line(arena, view->sources, finding->file, finding->line);

    buffer_format(out, "%6zu %4.0f%% %-9s %5sx %-13s %s\n", finding->hits, 100 * share.value,
                  arena_format(arena, "(%.0f-%.0f)", 100 * share.low, 100 * share.high),
                  factor_text(arena, speedup.value),
                  arena_format(arena, "(%s-%s)", factor_text(arena, speedup.low),
                               factor_text(arena, speedup.high)),
                  subject_of(view, finding));
    if (source)
        buffer_format(out, "%46s| %.*s%s\n", "", LONGEST_SOURCE, source,
                      strlen(source) > LONGEST_SOURCE ? "..." : "");
}

/* A call says no more than its callee does, unless that has other callers. */
static bool repeats_callee(const Findings *findings, const Finding *call)
{
    for (const Finding *at = call; at > findings->list.items && at[-1].hits == call->hits; at--)
        if (at[-1].type == FINDING_FUNCTION && at[-1].name == call->name)
            return true;
    return false;
}

static void add_section(Buffer *out, const PauseView *view, FindingType type, const char *title)
{
    const Findings *findings = view->findings;
    size_t count = 0;

    for (size_t i = 0; i < findings->list.count; i++) {
        const Finding *finding = &findings->list.items[i];

        if (finding->type != type || !finding_is_shown(finding) ||
            (!view->all &&
             (finding->inner || (type == FINDING_CALL && repeats_callee(findings, finding)))))
            continue;
        if (!count++)
            buffer_format(out, "%s\n", title);
        if (count <= view->most || type == FINDING_PATTERN)
            add_finding(out, view, finding);
    }
    if (count > view->most && type != FINDING_PATTERN)
        buffer_format(out, "%44sand %zu more\n", "", count - view->most);
}

static void add_bystander(Buffer *out, const PauseView *view, const Bystanders *group)
{
    const Sighting *seen = &group->example;
    StackFrames frames = frames_of(view->arena, view->recording, seen->stack);
    size_t from = frames.count;

    buffer_format(out, "  %zu thread%s %s\"%s\", %s%s%s in %zu of the samples\n", group->threads,
                  plural(group->threads), group->threads > 1 ? "like " : "",
                  view->recording->threads.items[seen->thread].name, thread_state_name(seen->state),
                  *seen->call ? " in " : "", system_call_text(view, seen->call, seen->file),
                  group->hits);
    /* From the user's innermost call into the runtime. */
    while (from > 1 && frames.items[from - 1].in_runtime && frames.items[from - 2].in_runtime)
        from--;

    size_t own = 0;
    while (own < from && own < BYSTANDER_FRAMES &&
           (!frames.items[from - 1 - own].is_start_up || frames.items[from - 1 - own].is_main))
        own++;
    if (from)
        text_of_frames(out, view, &frames, from - 1, own);
}

static void add_bystanders(Buffer *out, const PauseView *view)
{
    size_t count = view->findings->bystanders.count;

    if (count)
        buffer_text(
            out,
            "\nNot counted, as they never ran between samples or only waited for others to end\n");
    for (size_t i = 0; i < count && i < view->most; i++)
        add_bystander(out, view, &view->findings->bystanders.items[i]);
    if (count > view->most)
        buffer_format(out, "  and %zu more\n", count - view->most);
}

static void add_changes(Buffer *out, const PauseView *view)
{
    double before = (double)view->earlier_findings->samples,
           after = (double)view->findings->samples;
    size_t count = 0;

    buffer_format(out, "\nAgainst %.0f earlier samples of %s\n", before, view->earlier->program);
    if (view->earlier->whole_run && view->recording->whole_run && view->recording->seconds > 0)
        buffer_format(
            out, "  The run took %.3g s, and now %.3g s: a speedup of %.2f, from one run each\n",
            view->earlier->seconds, view->recording->seconds,
            view->earlier->seconds / view->recording->seconds);
    for (size_t i = 0; i < view->changes.count && count < view->most; i++) {
        const Change *change = &view->changes.items[i];

        if (!change_is_clear(change) ||
            (!view->all && (change->finding->inner || change->finding->type == FINDING_CALL)))
            continue;
        if (!count++)
            buffer_text(out, "  before    now  change in points\n");
        buffer_format(out, "  %5.0f%% %5.0f%%  %+4.0f %-15s %s%s\n",
                      100 * (double)change->hits_before / before,
                      100 * (double)change->hits / after, 100 * change->change.value,
                      arena_format(view->arena, "(%+.0f to %+.0f)", 100 * change->change.low,
                                   100 * change->change.high),
                      subject_of(view, change->finding),
                      LIST("", "", "", ", a kind of work", ", a system call",
                           ", your pattern")[change->finding->type]);
    }
    if (!count)
        buffer_text(out, "  No share changed by more than chance would explain\n");
}

static void add_next_step(Buffer *out, const PauseView *view)
{
    size_t example = 0;

    for (size_t i = view->findings->list.count; i--;)
        if (view->findings->list.items[i].type == FINDING_FUNCTION)
            example = view->findings->list.items[i].example;
    if (view->folded)
        buffer_format(out, "Folded stacks are in %s.\n", view->folded);
    if (view->path)
        buffer_format(out, "The recording is %s.\nNext: hone pause --read %s --sample %zu\n",
                      view->path, shell_quote(view->arena, view->path), example + 1);
    else if (!view->sample_count)
        buffer_text(out, "Next: add --stacks to read each sample, or -o FILE to keep them\n");
}

void text_of_pause(Buffer *out, const PauseView *view)
{
    const Findings *findings = view->findings;
    double unseen = share_maybe_unseen(findings->samples);

    text_of_samples(out, view);
    buffer_format(out, "%zu sample%s of %s over %.3g s, in %zu thread%s", findings->samples,
                  plural(findings->samples), view->recording->program, view->recording->seconds,
                  findings->threads, plural(findings->threads));
    if (findings->processes > 1)
        buffer_format(out, " of %zu processes", findings->processes);
    buffer_text(out, "\n\n");

    size_t before = out->size;
    buffer_format(out, "%6s %-15s %s\n", "hits", "share (90%)", "speedup if removed");
    size_t heading = out->size;
    add_section(out, view, FINDING_PATTERN, "Your patterns");
    add_section(out, view, FINDING_KIND, "Kinds of work");
    add_section(out, view, FINDING_SYSTEM_CALL, "System calls");
    add_section(out, view, FINDING_LINE, "Lines");
    add_section(out, view, FINDING_FUNCTION, "Functions");
    add_section(out, view, FINDING_CALL, "Calls");
    if (out->size == heading) {
        out->size = before;
        buffer_text(out, "Nothing was seen twice.\n");
    }
    add_bystanders(out, view);
    if (view->earlier)
        add_changes(out, view);
    buffer_format(out,
                  "\nA cost of up to %.*f%% may not have been seen twice yet; more samples (-n) "
                  "lower that.\n",
                  unseen < 0.1, 100 * unseen);
    add_next_step(out, view);
}

static void warn_of_module(const RecordedModule *module, const Progress *progress)
{
    if (module->detail == DETAIL_NAMES)
        progress_tell(progress, PROGRESS_NOTE,
                      "%s has no debug data, so no lines or inlined functions; "
                      "build it with -g, which leaves its code the same",
                      module->path);
    else if (*module->build_id)
        progress_tell(progress, PROGRESS_WARNING,
                      "%s has no symbols; give --symbols an unstripped copy "
                      "or debug file with the build id %s, now or when you --read the recording",
                      module->path, module->build_id);
    else
        progress_tell(progress, PROGRESS_WARNING,
                      "%s has no symbols, and no build id to find them by; "
                      "build it with -g and -Wl,--build-id",
                      module->path);
}

void warn_of_gaps(const PauseView *view, const Progress *progress)
{
    const Recording *recording = view->recording;
    const Findings *findings = view->findings;

    for (size_t i = 0; i < recording->modules.count; i++) {
        const RecordedModule *module = &recording->modules.items[i];

        if (module->detail != DETAIL_LINES && *module->path != '[' && !module_is_runtime(module) &&
            recording_uses_module(recording, i))
            warn_of_module(module, progress);
    }
    if (findings->cut)
        progress_tell(progress, PROGRESS_WARNING,
                      "%zu of %zu stacks are cut short, so their callers' "
                      "shares are too low; --stacks says why",
                      findings->cut, findings->sightings);
    if (findings->guessed)
        progress_tell(progress, PROGRESS_NOTE,
                      "%zu of %zu stacks have a guessed caller; --stacks marks them",
                      findings->guessed, findings->sightings);
    if (recording->status > 0)
        progress_tell(progress, PROGRESS_WARNING, "%s ended with status %d", recording->program,
                      recording->status);
}
