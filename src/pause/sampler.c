#include "pause/sampler.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/path.h"
#include "pause/capture.h"
#include "pause/findings.h"
#include "pause/moments.h"
#include "pause/naming.h"
#include "pause/proc.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long held threads get to come free at the end, and to stop before we turn to slow work. */
#define GRACE_SECONDS 2.0
#define SETTLING_SECONDS 0.001
/* Waking takes longer than this only when there is no processor to be had. */
#define LATE_SECONDS 300e-6
/* How often to look whether Hone is still suspended. */
#define SUSPENDED_SECONDS 0.02

typedef struct {
    const PauseRequest *request;
    Capture capture;
    Moments moments;
    sigset_t awaited;
    pid_t parent, root;
    size_t late; /* samples */
    bool told_to_stop, root_ended;
} Sampler;

static void await_signal(Sampler *sampler, double seconds)
{
    struct timespec limit = timespec_of((int64_t)(fmin(fmax(seconds, 0), 1) * 1e9));
    Capture *capture = &sampler->capture;
    int number = sigtimedwait(&sampler->awaited, NULL, &limit);

    capture_serve(capture);
    if (number <= 0 || number == SIGCHLD)
        return;
    sampler->told_to_stop = true;
    if (number != CHILD_WIND_UP && capture->command && !capture->command_ended)
        kill(capture->command, number);
}

static bool goes_on(const Sampler *sampler)
{
    return !sampler->told_to_stop && !sampler->root_ended && !sampler->capture.command_ended &&
           !sampler->capture.recording->arena.exhausted;
}

static void await_moment(Sampler *sampler, double moment)
{
    Capture *capture = &sampler->capture;
    double settled = fmin(clock_seconds() + SETTLING_SECONDS, moment);

    while (capture->held && clock_seconds() < settled)
        await_signal(sampler, settled - clock_seconds());
    do {
        capture_unwind_copies(capture);
        await_signal(sampler, moment - clock_seconds());
    } while (goes_on(sampler) && clock_seconds() < moment);
    capture_unwind_copies(capture);
}

static bool root_has_ended(const Sampler *sampler)
{
    const Process *first = sampler->capture.family.processes;
    ThreadStatus status;

    return !first || first->id != sampler->root ||
           (!first->threads->next && (!proc_status(first->id, &status) || status.state == 'Z'));
}

static bool has_seen_twice(Sampler *sampler)
{
    Recording *recording = sampler->capture.recording;
    const Words *patterns = &sampler->request->patterns;
    Findings findings = {0};
    bool seen = false;

    capture_unwind_copies(&sampler->capture);
    name_new_sites(recording, &sampler->capture.modules);
    if (!recording->arena.exhausted && findings_make(recording, patterns, &findings, &(Error){0}))
        for (size_t i = 0; i < findings.list.count; i++)
            seen |= findings.list.items[i].hits >= 2 &&
                    (!patterns->count || findings.list.items[i].type == FINDING_PATTERN);
    findings_free(&findings);
    return seen;
}

/* Ctrl-Z does not reach the sampler. Returns the seconds that it waited. */
static double await_resumption(Sampler *sampler)
{
    double start = clock_seconds(), waited = 0;
    ThreadStatus status;

    while (goes_on(sampler) && proc_status(sampler->parent, &status) && status.state == 'T') {
        await_signal(sampler, SUSPENDED_SECONDS);
        waited = clock_seconds() - start;
    }
    return waited;
}

static void take_samples(Sampler *sampler)
{
    const PauseRequest *request = sampler->request;
    Recording *recording = sampler->capture.recording;
    double started = clock_seconds(), moment = started;
    bool enough = false;

    while (!enough) {
        /* After a delay, samples taken in a rush to catch up would not be independent. */
        moment =
            fmax(moment, clock_seconds() - request->interval) + moments_next_gap(&sampler->moments);
        await_moment(sampler, moment);

        bool late = clock_seconds() - moment > LATE_SECONDS;
        double suspended = await_resumption(sampler);
        started += suspended;
        if (!goes_on(sampler))
            break;
        if (suspended > 0)
            continue;
        sampler->late += late;
        moments_take(&sampler->moments);
        capture_sample(&sampler->capture, clock_seconds() - started);
        sampler->root_ended = !request->command && root_has_ended(sampler);
        enough = (!request->spread && recording->samples.count == request->samples) ||
                 (request->until_twice && has_seen_twice(sampler));
    }
    recording->seconds = clock_seconds() - started;
    recording->whole_run = sampler->capture.command_ended && !sampler->told_to_stop;
}

static bool is_abandoned(const Sampler *sampler)
{
    return getppid() != sampler->parent;
}

static void await_held(Sampler *sampler)
{
    double limit = clock_seconds() + GRACE_SECONDS;

    while (sampler->capture.held && (clock_seconds() < limit || is_abandoned(sampler)))
        await_signal(sampler, GRACE_SECONDS / 10);
}

static void let_go(Sampler *sampler)
{
    Capture *capture = &sampler->capture;
    bool noted = sampler->told_to_stop;

    await_held(sampler);
    capture_unwind_copies(capture);
    while (capture->command && !capture->command_ended && !is_abandoned(sampler)) {
        await_signal(sampler, 1);
        if (!noted && !capture->command_ended)
            progress_tell(capture->progress, PROGRESS_NOTE,
                          "the samples are taken; waiting for %s to end (Ctrl-C ends it)",
                          capture->recording->program);
        noted = true;
    }
    await_held(sampler);
    capture_hurry(capture);
    await_held(sampler);
    capture_unwind_copies(capture);
}

/* A late wake-up waits for the program to block or for its timers, and so favours those moments. */
static void wake_promptly(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline, period;
    } scheduling = {sizeof scheduling, .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = 100000};

    prctl(PR_SET_TIMERSLACK, 1UL);
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
    /* Only some users may. */
    setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

/* Only after the command has started, which must inherit none of it. */
static void settle_in(void)
{
    struct rlimit files;

    setpgid(0, 0);
    prctl(PR_SET_NAME, "pause-sampler");
    signal(SIGTTOU, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    wake_promptly();
}

static bool start_target(Sampler *sampler, const sigset_t *command_mask, Error *error)
{
    const PauseRequest *request = sampler->request;
    Capture *capture = &sampler->capture;
    ThreadStatus status;

    if (request->command) {
        Child child = {.argv = request->command, .out_to_stderr = request->output_to_stderr};

        if (!child_start(&child, command_mask, &capture->command, error))
            return false;
        sampler->root = capture->command;
        capture->recording->program = path_name(request->command[0]);
    } else if (proc_status(request->process, &status)) {
        sampler->root = status.process;
        capture->recording->program = recording_text(capture->recording, status.name);
    } else {
        return FAIL(error, "process %d has ended", request->process);
    }
    family_add(&capture->family, sampler->root);
    return true;
}

static bool finish(Sampler *sampler, Error *error)
{
    const PauseRequest *request = sampler->request;
    Capture *capture = &sampler->capture;
    Recording *recording = capture->recording;
    size_t stops = BUFFER_COUNT(&capture->stop_seconds, double), moments = recording->samples.count;

    recording->status =
        capture->command_ended ? child_result_of(capture->command_wait_status).status : -1;
    recording->median_stop =
        stops ? median(BUFFER_ITEMS(&capture->stop_seconds, double), stops) : 0;
    for (size_t i = 0; i < moments; i++)
        if (!moments_is_kept(&sampler->moments, i))
            recording->samples.items[i].sightings.count = 0;
    recording_drop_empty_samples(recording);
    name_new_sites(recording, &capture->modules);
    if (moments >= 20 && 3 * sampler->late > moments)
        progress_tell(request->progress, PROGRESS_NOTE,
                      "%zu of %zu samples were taken late, which overstates "
                      "brief waits; lengthen --interval, or leave Hone a free processor%s",
                      sampler->late, moments, geteuid() ? ", or use sudo" : "");
    if (capture->family.hides_children)
        progress_tell(request->progress, PROGRESS_WARNING,
                      "children were not followed, as this "
                      "kernel lacks CONFIG_PROC_CHILDREN; give -p a child's own id");
    if (!arena_check(&recording->arena, error))
        return false;
    if (request->thread_patterns.count && recording->threads.count)
        return recording_keep_threads(recording, request->thread_patterns.items, error);
    if (recording->samples.count)
        return true;
    if (capture->warned || moments > 2)
        return FAIL(error, "no thread of %s could be read", recording->program);
    if (sampler->told_to_stop)
        return FAIL(error, "interrupted before the first sample");
    if (recording->status > 0)
        return FAIL(error,
                    "%s ended with status %d before the first sample; see that it runs by itself",
                    recording->program, recording->status);
    return FAIL(error,
                "%s ended after %.0f ms, before the first sample; give it more work, or "
                "shorten --interval",
                recording->program, 1000 * recording->seconds);
}

bool sampler_run(const PauseRequest *request, const sigset_t *command_mask, Recording *recording,
                 Error *error)
{
    uint64_t seed = (uint64_t)(clock_seconds() * 1e9);

    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0)
        seed = table_mix(seed, (uint64_t)getpid());

    Sampler sampler = {
        .request = request,
        .capture = {recording, &request->thread_patterns, request->progress,
                    .modules = {recording, request->symbol_files, request->values, {0}}},
        .moments = moments_start(request->interval, request->spread ? request->samples : 0, seed),
        .parent = getppid(),
    };
    sigemptyset(&sampler.awaited);
    sigaddset(&sampler.awaited, SIGCHLD);
    sigaddset(&sampler.awaited, CHILD_WIND_UP);
    interrupts_add_to(&sampler.awaited);
    recording->has_values = request->values;

    bool ok = start_target(&sampler, command_mask, error);
    if (ok) {
        int niceness = getpriority(PRIO_PROCESS, 0);

        settle_in();
        take_samples(&sampler);
        setpriority(PRIO_PROCESS, 0, niceness);
        let_go(&sampler);
        ok = !is_abandoned(&sampler) ? finish(&sampler, error) : FAIL(error, "Hone has ended");
    }
    capture_free(&sampler.capture);
    moments_free(&sampler.moments);
    return ok;
}
