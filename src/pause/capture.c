#include "pause/capture.h"

#include "base/clock.h"
#include "pause/arguments.h"
#include "pause/proc.h"
#include "pause/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A thread on another processor stops sooner than we could sleep and be woken. One that shares ours
 * needs us to sleep. One that takes longer still is in the kernel, or waiting for a processor. */
#define SPIN_SECONDS 30e-6
#define PROMPT_SECONDS 200e-6

enum { MOST_TRIES = 8, OUTERMOST_FRAME = 4096 };

typedef enum { WARNED_REFUSED = 1, WARNED_32_BIT = 2, WARNED_SHORT = 4 } Warning;

static void warn_once(Capture *capture, Warning warning, const Thread *thread, const char *text)
{
    if (!(capture->warned & warning))
        progress_tell(capture->progress, PROGRESS_WARNING, "process %d %s", thread->process->id,
                      text);
    capture->warned |= warning;
}

static void pay_samples(Capture *capture, Thread *thread)
{
    Recording *recording = capture->recording;

    for (size_t i = 0; i < BUFFER_COUNT(&thread->owed, size_t); i++) {
        Sample *sample = &recording->samples.items[BUFFER_ITEMS(&thread->owed, size_t)[i]];
        Sighting *sighting = ARRAY_ADD(&recording->arena, &sample->sightings);

        if (sighting)
            *sighting = thread->last;
    }
    recording->arena.exhausted |= thread->owed.exhausted;
    thread->owed.size = 0;
}

static void record_stack(Capture *capture, Thread *thread)
{
    Recording *recording = capture->recording;
    Unwinding *unwinding = &capture->unwinding;
    Mappings newer = {0};
    Buffer sites = {0};

    unwinding->modules = &capture->modules;
    unwinding->mappings = &thread->process->mappings;
    unwinding->memory = &thread->memory;
    unwind(unwinding, thread->registers);
    if (unwinding->left_mappings && mappings_read(&newer, thread->id, &capture->modules)) {
        unwinding->mappings = &newer;
        unwind(unwinding, thread->registers);
    }

    const Frame *frames = BUFFER_ITEMS(&unwinding->frames, Frame);
    size_t depth = BUFFER_COUNT(&unwinding->frames, Frame);
    if (depth && !*unwinding->cut)
        thread->stack_top = frames[depth - 1].registers.values[REGISTER_STACK] + OUTERMOST_FRAME;
    for (size_t i = 0; i < depth; i++)
        buffer_add(&sites,
                   &(size_t){recording_site(recording, frames[i].module, frames[i].address,
                                            frames[i].jumped)},
                   sizeof(size_t));

    Stack stack = {BUFFER_ITEMS(&sites, size_t), BUFFER_COUNT(&sites, size_t), unwinding->cut,
                   unwinding->guessed,
                   recording->has_values ? arguments_read(recording, unwinding) : (Arguments){0}};
    thread->last.stack = recording_stack(recording, &stack);
    recording->arena.exhausted |=
        sites.exhausted || unwinding->frames.exhausted || thread->memory.copy.exhausted;
    pay_samples(capture, thread);
    buffer_free(&sites);
    mappings_free(&newer);
}

/* The kernel may merge a thread's stack with a vast block above it, so the mapping's end is only a
 * bound. 0 if the end is unknown. */
static uint64_t stack_end(const Thread *thread, const Mapping *mapping, uint64_t pointer)
{
    enum { USUAL_STACK = 8 << 20 };

    if (!mapping || !mapping->is_stack)
        return 0;
    if (text_equal(mapping->path, "[stack]"))
        return mapping->end;
    if (pointer < thread->stack_top && thread->stack_top <= mapping->end)
        return thread->stack_top;
    return mapping->end - pointer <= USUAL_STACK ? mapping->end : 0;
}

/* Whether the copy holds all that unwinding will need. */
static bool copy_stack(Thread *thread)
{
    enum { PART = 64 * 1024 };
    uint64_t pointer = thread->registers.values[REGISTER_STACK];
    const Mapping *mapping = mappings_find(&thread->process->mappings, pointer);
    uint64_t end = stack_end(thread, mapping, pointer);
    bool has_red_zone = mapping && pointer - mapping->start >= RED_ZONE;

    memory_copy_range(&thread->memory, has_red_zone ? pointer - RED_ZONE : pointer,
                      end ? end : pointer + PART);
    return end;
}

static void record_stack_later(Capture *capture, Thread *thread)
{
    thread->copied = true;
    capture->copied++;
}

static void describe_call(Capture *capture, Thread *thread, SystemCall call)
{
    Arena arena = {0};
    char file[PATH_MAX];

    /* A sleep that one of our stops interrupted goes on under another number. */
    if (call.number == SYS_restart_syscall && thread->last_call > 0)
        call.number = thread->last_call;
    thread->last_call = call.number;
    call_file(thread->id, &call, file);
    thread->last.call = recording_text(capture->recording, call_name(&arena, &call));
    thread->last.file = recording_text(capture->recording, file);
    if (thread->last.state == THREAD_WAITING &&
        call_joins(thread->process->id, &call, thread->has_children))
        thread->last.state = THREAD_JOINING;
    arena_free(&arena);
}

static void take_stopped(Capture *capture, Thread *thread, double stopped_at)
{
    int64_t result;
    bool values = capture->recording->has_values;

    thread->last.state = THREAD_RUNNING;
    thread->registers = registers_of_machine(&thread->hold.machine);
    describe_call(capture, thread, machine_call(&thread->hold.machine, &result));
    if (values)
        registers_add_vectors(thread->id, &thread->registers);
    /* Values, and frames on another stack, are right only while the thread stands still. */
    if (!copy_stack(thread) || values)
        record_stack(capture, thread);
    else
        record_stack_later(capture, thread);
    hold_release(&thread->hold);
    buffer_add(&capture->stop_seconds, &(double){clock_seconds() - stopped_at}, sizeof(double));
}

static void serve_thread(Capture *capture, Thread *thread, int wait_status)
{
    double now = clock_seconds();

    hold_notice(&thread->hold, wait_status);
    if (thread->hold.state == HOLD_STOPPED)
        take_stopped(capture, thread,
                     now - thread->asked_at < PROMPT_SECONDS ? thread->asked_at : now);
    if (thread->hold.state != HOLD_FREE)
        return;
    capture->held--;
    if (!thread->copied)
        thread->owed.size = 0;
    if (thread->hold.left_short)
        warn_once(capture, WARNED_SHORT, thread,
                  "had a long read or write return early with part of "
                  "its bytes, as a signal would make it");
}

void capture_serve(Capture *capture)
{
    int status;

    for (pid_t id; (id = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) {
        Thread *thread = family_find_thread(&capture->family, id);

        if (thread && thread->hold.state != HOLD_FREE)
            serve_thread(capture, thread, status);
        else if (WIFSTOPPED(status))
            hold_release_stray(id, status);
        if (id == capture->command && !WIFSTOPPED(status)) {
            capture->command_ended = true;
            capture->command_wait_status = status;
        }
    }
}

/* False if the thread moved meanwhile. */
static bool take_blocked(Capture *capture, Thread *thread, const ThreadPosition *position,
                         bool stopped)
{
    ThreadPosition after;

    thread->last.state = stopped ? THREAD_STOPPED : THREAD_WAITING;
    thread->registers = registers_of_blocked(&position->call, position->stack, position->pc);
    if (!mappings_find(&thread->process->mappings, position->stack))
        mappings_read(&thread->process->mappings, thread->id, &capture->modules);

    bool whole = copy_stack(thread);
    if (!proc_position(thread->id, &after) || !after.blocked || after.stack != position->stack ||
        after.pc != position->pc)
        return false;
    describe_call(capture, thread, position->call);
    thread->waiting_as_last = true;
    if (!whole || capture->recording->has_values)
        record_stack(capture, thread);
    else
        record_stack_later(capture, thread);
    return true;
}

/* It never yields: another thread would get a whole time slice while this one stood still. */
static void await_stop(Capture *capture, const Thread *thread)
{
    sigset_t stops;

    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    while (thread->hold.state == HOLD_ASKED) {
        double waited = clock_seconds() - thread->asked_at;

        if (waited > PROMPT_SECONDS)
            return;
        if (waited > SPIN_SECONDS)
            sigtimedwait(&stops, NULL, &(struct timespec){0, (long)(PROMPT_SECONDS * 1e9)});
        capture_serve(capture);
    }
}

static bool ask_running(Capture *capture, Thread *thread)
{
    if (!hold_ask(&thread->hold, thread->id))
        return false;
    thread->asked_at = clock_seconds();
    capture->held++;
    /* With others already waiting for a processor, this one will have to as well. */
    if (capture->held == 1)
        await_stop(capture, thread);
    return true;
}

/* Leaves errno set if nothing will be seen of the thread. */
static bool look_at(Capture *capture, Thread *thread, bool stopped)
{
    ThreadPosition position;

    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (!proc_position(thread->id, &position))
            return false;
        if (!position.blocked)
            return ask_running(capture, thread);
        if (position.pc && take_blocked(capture, thread, &position, stopped))
            return true;
    }
    errno = EAGAIN;
    return false;
}

static void name_thread(Recording *recording, Thread *thread, const char *name)
{
    if (thread->named && text_equal(recording->threads.items[thread->last.thread].name, name))
        return;

    RecordedThread *recorded = ARRAY_ADD(&recording->arena, &recording->threads);
    if (!recorded)
        return;
    *recorded = (RecordedThread){thread->process->id, thread->id, recording_text(recording, name)};
    thread->last.thread = recording->threads.count - 1;
    thread->named = true;
}

static bool is_alive(const Thread *thread, ThreadStatus *status)
{
    return proc_status(thread->id, status) && status->process == thread->process->id &&
           status->state != 'Z' && status->state != 'X';
}

/* Leaves errno set if there are none. */
static bool refresh_mappings(Capture *capture, Thread *thread)
{
    Process *process = thread->process;

    errno = 0;
    if (!process->mappings_fresh)
        process->mappings_fresh = mappings_read(&process->mappings, thread->id, &capture->modules);
    if (!mappings_are_32_bit(&process->mappings))
        return process->mappings_fresh;
    warn_once(capture, WARNED_32_BIT, thread, "is left out: only 64-bit programs can be sampled");
    return false;
}

static void sample_thread(Capture *capture, Thread *thread, size_t sample)
{
    const Words *patterns = capture->thread_patterns;
    ThreadStatus status;

    if (thread->hold.state != HOLD_FREE || thread->copied) {
        buffer_add(&thread->owed, &sample, sizeof sample);
        if (thread->hold.state == HOLD_RESUMING && !thread->copied)
            pay_samples(capture, thread);
        return;
    }
    if (!is_alive(thread, &status))
        return;

    bool unmoved =
        thread->waiting_as_last && status.switches == thread->last.switches && status.state != 'R';
    name_thread(capture->recording, thread, status.name);
    if (!unmoved)
        family_add_children(&capture->family, thread);
    if (patterns->count && !text_matches(status.name, patterns->items))
        return;
    buffer_add(&thread->owed, &sample, sizeof sample);
    if (unmoved) {
        pay_samples(capture, thread);
        return;
    }
    thread->waiting_as_last = false;
    thread->last.switches = status.switches;
    if (refresh_mappings(capture, thread) && look_at(capture, thread, status.state == 'T'))
        return;
    thread->owed.size = 0;
    /* A thread that is on its way out refuses too. */
    if ((errno == EPERM || errno == EACCES) && is_alive(thread, &status) && status.has_memory)
        warn_once(capture, WARNED_REFUSED, thread,
                  status.tracer ? "is left out while another tracer has it; detach that debugger"
                                : "is left out, for want of permission to trace it; use sudo");
}

void capture_sample(Capture *capture, double seconds)
{
    Recording *recording = capture->recording;
    Sample *sample = ARRAY_ADD(&recording->arena, &recording->samples);

    if (!sample)
        return;
    sample->seconds = seconds;
    for (Process *process = capture->family.processes; process; process = process->next) {
        family_list_threads(&capture->family, process);
        process->mappings_fresh = false;
        for (Thread *thread = process->threads; thread; thread = thread->next) {
            sample_thread(capture, thread, recording->samples.count - 1);
            if (capture->held)
                capture_serve(capture);
        }
    }
    family_prune(&capture->family);
    recording->arena.exhausted |= capture->family.exhausted;
}

void capture_unwind_copies(Capture *capture)
{
    EACH_THREAD (thread, &capture->family) {
        if (!thread->copied)
            continue;
        record_stack(capture, thread);
        thread->copied = false;
        capture->copied--;
        if (capture->held)
            capture_serve(capture);
    }
}

void capture_hurry(Capture *capture)
{
    EACH_THREAD (thread, &capture->family)
        hold_hurry(&thread->hold);
}

void capture_free(Capture *capture)
{
    family_free(&capture->family);
    modules_free(&capture->modules);
    buffer_free(&capture->unwinding.frames);
    buffer_free(&capture->stop_seconds);
}
