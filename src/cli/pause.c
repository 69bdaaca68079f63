#include "cli/cli.h"

#include "base/file.h"
#include "base/path.h"
#include "pause/naming.h"
#include "pause/sampler.h"
#include "report/pause_views.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_INTERVAL_MS = 40, SPREAD_INTERVAL_MS = 1, PROCESS_SAMPLES = 100, DEFAULT_TOP = 8 };

typedef struct {
    PauseRequest request;
    const char *read, *against, *output, *folded;
    Words symbols;
    size_t sample, top;
    bool stacks, all;
} Choices;

typedef struct {
    Recording recording;
    Findings findings;
} Study;

static bool positive_count(Cli *cli, const char *name, const char *text, size_t *count)
{
    return options_count(cli, name, text, INT_MAX, count) &&
           (!text || *count || FAIL_USAGE(&cli->error, "%s wants a number from 1 up", name));
}

static bool choose_moments(Cli *cli, const char *samples, const char *interval,
                           PauseRequest *request)
{
    char *end = NULL;

    request->samples = request->command || request->until_twice ? 0 : PROCESS_SAMPLES;
    request->spread = request->command && samples && !interval && !request->until_twice;

    double ms = interval          ? strtod(interval, &end)
                : request->spread ? SPREAD_INTERVAL_MS
                                  : DEFAULT_INTERVAL_MS;
    request->interval = ms / 1000;
    if (interval && (*end || !isfinite(ms) || ms <= 0))
        return FAIL_USAGE(&cli->error, "--interval wants a positive number of milliseconds, not %s",
                          interval);
    return positive_count(cli, "-n", samples, &request->samples);
}

static bool parse(Cli *cli, const char *const *argv, Choices *choices)
{
    PauseRequest *request = &choices->request;
    const char *samples = NULL, *interval = NULL, *process = NULL, *sample = NULL, *top = NULL;
    const Option options[] = {
        {"--samples", 'n', .value = &samples},
        {"--interval", .value = &interval},
        {"--pid", 'p', .value = &process},
        {"--until-twice", .flag = &request->until_twice},
        {"--values", .flag = &request->values},
        {"--thread", .values = &request->thread_patterns},
        {"--match", .values = &request->patterns},
        {"--symbols", .values = &choices->symbols},
        {"--output", 'o', .value = &choices->output},
        {"--read", .value = &choices->read},
        {"--against", .value = &choices->against},
        {"--folded", .value = &choices->folded},
        {"--stacks", .flag = &choices->stacks},
        {"--sample", .value = &sample},
        {"--top", .value = &top},
        {"--all", .flag = &choices->all},
        {0},
    };
    Words command = {0};
    size_t id = 0;

    if (!options_parse(cli, argv, options, OPERANDS_MAY_BE_COMMAND, &command) ||
        !positive_count(cli, "-p", process, &id) ||
        !positive_count(cli, "--sample", sample, &choices->sample) ||
        !options_count(cli, "--top", top, INT_MAX, &choices->top))
        return false;
    if (!!command.count + !!process + !!choices->read != 1)
        return FAIL_USAGE(&cli->error, "give one of: -- CMD, -p PID, or --read RECORDING");
    if (choices->read && (samples || interval || request->until_twice))
        return FAIL_USAGE(&cli->error,
                          "-n, --interval and --until-twice are for sampling, not for --read");
    if (!choices->read && sample)
        return FAIL_USAGE(
            &cli->error,
            "--sample picks from a recording, so it needs --read; -n sets how many to take");
    request->command = command.items;
    request->process = (pid_t)id;
    return choose_moments(cli, samples, interval, request);
}

/* Before the sampling, which may not be repeatable. */
static bool check_output(Cli *cli, const char *path)
{
    if (path && file_is_folder(path))
        return FAIL(&cli->error, "cannot write %s: it is a folder", path);
    return !path || file_exists(path) || access(path_folder(&cli->arena, path), W_OK) == 0 ||
           FAIL_ERRNO(&cli->error, "cannot write %s", path);
}

static bool is_same_file(Cli *cli, const char *a, const char *b)
{
    struct stat first, second;
    const char *folder = "/";

    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    path_current(&cli->arena, &folder, &(Error){0});
    return text_equal(path_absolute(&cli->arena, folder, a), path_absolute(&cli->arena, folder, b));
}

static bool check_outputs(Cli *cli, const Choices *choices)
{
    for (const char *const *other =
             LIST(choices->read ? choices->read : "", choices->against ? choices->against : "",
                  choices->output ? choices->output : "");
         choices->folded && *other; other++)
        if (**other && is_same_file(cli, *other, choices->folded))
            return FAIL_USAGE(&cli->error, "--folded would overwrite the recording %s", *other);
    return check_output(cli, choices->output) && check_output(cli, choices->folded);
}

static bool load(Cli *cli, const PauseRequest *request, const char *path, const Progress *progress,
                 Recording *recording)
{
    if (!recording_load(path, recording, &cli->error))
        return false;
    if (request->values && !recording->has_values)
        progress_tell(progress, PROGRESS_WARNING, "%s holds no values; record with --values", path);
    if (!request->values)
        recording_drop_values(recording);
    return (!request->thread_patterns.count ||
            recording_keep_threads(recording, request->thread_patterns.items, &cli->error)) &&
           name_from_this_machine(recording, request->symbol_files, progress, &cli->error);
}

static bool record(Cli *cli, const PauseRequest *request, Recording *recording)
{
    if (!request->command && request->samples)
        progress_tell(&cli->progress, PROGRESS_STEP,
                      "Taking %zu sample%s over about %.3g s (Ctrl-C stops early)",
                      request->samples, plural(request->samples),
                      (double)request->samples * request->interval);
    return pause_record(request, recording, &cli->error) &&
           name_from_this_machine(recording, request->symbol_files, &cli->progress, &cli->error);
}

static bool write_folded(Cli *cli, const PauseView *view, const char *path)
{
    Buffer text = {0};

    folded_stacks(&text, view);

    Bytes bytes = buffer_into_bytes(&text, &cli->arena);
    return arena_check(&cli->arena, &cli->error) && file_save(path, bytes, &cli->error);
}

/* The findings are shown even if a file cannot be written. */
static bool present(Cli *cli, const Choices *choices, const Study *now, const Study *earlier)
{
    Sources sources = {0};
    PauseView view = {&cli->arena,        &sources,
                      &now->recording,    &now->findings,
                      choices->read,      .most = choices->top ? choices->top : SIZE_MAX,
                      .all = choices->all};

    if (choices->sample > now->findings.samples)
        return FAIL(&cli->error, "there is no sample %zu: the recording has %zu", choices->sample,
                    now->findings.samples);
    if (!path_current(&cli->arena, &view.folder, &cli->error))
        view.folder = "/";
    view.first_sample = choices->sample ? choices->sample - 1 : 0;
    view.sample_count = choices->sample                              ? 1
                        : choices->stacks || choices->request.values ? now->findings.samples
                                                                     : 0;
    if (choices->against) {
        view.earlier = &earlier->recording;
        view.earlier_findings = &earlier->findings;
        view.changes = changes_between(&cli->arena, &earlier->findings, &now->findings);
    }

    bool ok = !choices->output || recording_save(&now->recording, choices->output, &cli->error);
    if (ok && choices->output)
        view.path = choices->output;
    ok = ok && (!choices->folded || write_folded(cli, &view, choices->folded));
    view.folded = ok ? choices->folded : NULL;
    warn_of_gaps(&view, &cli->progress);
    if (cli->json)
        cli->document = json_of_pause(&view);
    else if (choices->sample)
        text_of_samples(&cli->text, &view);
    else
        text_of_pause(&cli->text, &view);
    return ok;
}

static bool run(Cli *cli, const char *const *argv)
{
    SymbolFiles files = {0};
    Choices choices = {.request = {.symbol_files = &files, .progress = &cli->progress},
                       .top = DEFAULT_TOP};
    const PauseRequest *request = &choices.request;
    Study now = {0}, earlier = {0};
    bool ok = parse(cli, argv, &choices) && check_outputs(cli, &choices);

    choices.request.output_to_stderr = cli->json;
    for (size_t i = 0; ok && i < choices.symbols.count; i++)
        ok = symbol_files_add(&files, choices.symbols.items[i], &cli->error);
    if (ok && choices.against)
        ok = load(cli, request, choices.against, NULL, &earlier.recording) &&
             findings_make(&earlier.recording, &request->patterns, &earlier.findings, &cli->error);
    ok = ok &&
         (choices.read ? load(cli, request, choices.read, &cli->progress, &now.recording)
                       : record(cli, request, &now.recording)) &&
         findings_make(&now.recording, &request->patterns, &now.findings, &cli->error) &&
         present(cli, &choices, &now, &earlier);
    findings_free(&now.findings);
    findings_free(&earlier.findings);
    recording_free(&now.recording);
    recording_free(&earlier.recording);
    arena_free(&files.arena);
    return ok;
}

const Command pause_command = {
    "pause",
    "Find waste from whole stacks taken at random moments",
    "Usage: hone pause [OPTION...] (-- CMD... | -p PID | --read RECORDING)\n\n"
    "Takes the stacks of a program's threads and children at random moments of wall-clock time,\n"
    "and lists what was seen twice. The program needs no rebuild; -g gives lines.\n\n"
    "Sampling\n"
    "  -n, --samples N     How many (default 100 with -p; no limit for a command). Without\n"
    "                      --interval, they are spread over a command's whole run\n"
    "  --interval MS       The mean time between samples (default 40)\n"
    "  --until-twice       Stop once a finding, or with --match a pattern, is seen twice\n"
    "  --thread PATTERN    Only threads with such a name; may be repeated\n"
    "  --values            Record arguments, and show each sample with them\n"
    "  -o, --output FILE   Keep the recording, readable by you alone\n\n"
    "Reading\n"
    "  --stacks            Show each sample whole\n"
    "  --sample K          Show only the K-th sample of a recording\n"
    "  --match PATTERN     Count the samples with such a function, FILE or FILE:LINE;\n"
    "                      'A;B' is B somewhere within A. May be repeated\n"
    "  --symbols PATH      An unstripped binary, a debug file, or a folder of them\n"
    "  --against FILE      Compare with an earlier recording\n"
    "  --folded FILE       Write folded stacks, for flame-graph tools\n"
    "  --top N             Findings in each list (default 8; 0 for all)\n"
    "  --all               Include idle threads, and the insides of libc and the C++ library\n\n"
    "Example: hone pause -n 20 --stacks -- ./app input\n",
    .run = run,
};
