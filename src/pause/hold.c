#include "pause/hold.h"

#include "pause/proc.h"
#include "pause/system_calls.h"
#include "pause/transfer.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* The kernel's own results. On seeing the second, it repeats the call unless a handler runs, and
 * then gives EINTR: just what the program would have met without us. */
enum { RESTART_SYSTEM = -512, RESTART_UNLESS_HANDLED = -514, CALL_STOP = SIGTRAP | 0x80 };

bool hold_ask(Hold *hold, pid_t thread)
{
    if (ptrace(PTRACE_SEIZE, thread, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    *hold = (Hold){.thread = thread, .state = HOLD_ASKED};
    /* This fails only for a thread that has died, which waitpid() then reports. */
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    return true;
}

static int signal_of(int wait_status)
{
    return wait_status >> 16 || WSTOPSIG(wait_status) == CALL_STOP ? 0 : WSTOPSIG(wait_status);
}

static void detach(Hold *hold)
{
    ptrace(PTRACE_DETACH, hold->thread, NULL, (long)hold->signal);
    hold->state = HOLD_FREE;
}

void hold_release_stray(pid_t thread, int wait_status)
{
    detach(&(Hold){.thread = thread, .signal = signal_of(wait_status)});
}

static void end_transfer(Hold *hold)
{
    machine_set_result(&hold->machine, (int64_t)hold->done);
    machine_set(hold->thread, &hold->machine);
    detach(hold);
}

static bool is_caught(const Hold *hold)
{
    ThreadStatus status;

    return hold->signal &&
           (!proc_status(hold->thread, &status) || status.caught_signals >> (hold->signal - 1) & 1);
}

/* A handler would have cut the transfer short anyway. */
static void resume_transfer(Hold *hold)
{
    Machine machine = hold->machine;
    int64_t result;
    SystemCall call = machine_call(&machine, &result), rest;

    if (is_caught(hold) || !transfer_rest(hold->thread, &call, hold->done, &rest)) {
        end_transfer(hold);
        return;
    }
    machine_call_again(&machine, &rest);
    machine_set(hold->thread, &machine);
    ptrace(PTRACE_SYSCALL, hold->thread, NULL, (long)hold->signal);
    hold->state = HOLD_RESUMING;
}

static void notice_call_stop(Hold *hold)
{
    Machine machine;
    int64_t result = 0;

    hold->inside = !hold->inside;
    if (hold->inside) {
        ptrace(PTRACE_SYSCALL, hold->thread, NULL, NULL);
        return;
    }
    if (machine_get(hold->thread, &machine))
        machine_call(&machine, &result);
    if (result > 0)
        hold->done += (uint64_t)result;
    if (!hold->left_short && (result > 0 || result == RESTART_SYSTEM || result == -EINTR))
        resume_transfer(hold);
    else
        end_transfer(hold);
}

void hold_notice(Hold *hold, int wait_status)
{
    if (!WIFSTOPPED(wait_status)) {
        hold->state = HOLD_FREE;
        return;
    }
    hold->signal = signal_of(wait_status);
    if (hold->state == HOLD_ASKED) {
        hold->state = HOLD_STOPPED;
        if (!machine_get(hold->thread, &hold->machine))
            detach(hold);
    } else if (WSTOPSIG(wait_status) == CALL_STOP) {
        notice_call_stop(hold);
    } else if (hold->left_short || (!hold->signal && WSTOPSIG(wait_status) != SIGTRAP)) {
        end_transfer(hold); /* hurried, or stopped by job control */
    } else {
        resume_transfer(hold);
    }
}

void hold_release(Hold *hold)
{
    int64_t result;
    SystemCall call = machine_call(&hold->machine, &result);
    TransferState transfer = transfer_state(hold->thread, &call, result);

    if (transfer == TRANSFER_RESUMABLE) {
        hold->done = (uint64_t)result;
        resume_transfer(hold);
        return;
    }
    hold->left_short = transfer == TRANSFER_LEFT_SHORT;
    if (result == -EINTR && call_may_repeat(&call)) {
        machine_set_result(&hold->machine, RESTART_UNLESS_HANDLED);
        machine_set(hold->thread, &hold->machine);
    }
    detach(hold);
}

void hold_hurry(Hold *hold)
{
    if (hold->state != HOLD_RESUMING)
        return;
    hold->left_short = true;
    ptrace(PTRACE_INTERRUPT, hold->thread, NULL, NULL);
}
