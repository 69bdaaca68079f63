/* Stopping a running thread with ptrace, and letting it go as if nothing had happened. A thread is
 * attached only from hold_ask() until its release, so the kernel frees it if we die. */
#ifndef HONE_PAUSE_HOLD_H
#define HONE_PAUSE_HOLD_H

#include "pause/processor.h"

typedef enum {
    HOLD_FREE,
    HOLD_ASKED, /* it will stop before it runs another instruction of its own */
    HOLD_STOPPED,
    HOLD_RESUMING, /* it is finishing a transfer that the stop cut short */
} HoldState;

typedef struct {
    pid_t thread;
    HoldState state;
    Machine machine;
    int signal;      /* on its way to the thread when that stopped */
    uint64_t done;   /* bytes of the transfer */
    bool inside;     /* between the entry to a call and its exit */
    bool left_short; /* the program got fewer bytes than it would have */
} Hold;

/* Leaves errno set when it fails. */
bool hold_ask(Hold *hold, pid_t thread);
/* Takes what waitpid() said of the thread. If it is then stopped, hold_release() must follow. */
void hold_notice(Hold *hold, int wait_status);
void hold_release(Hold *hold);
/* Asks a thread that is resuming a transfer to give that up. */
void hold_hurry(Hold *hold);
/* For a stopped thread that has no Hold, since exec gave it another id. */
void hold_release_stray(pid_t thread, int wait_status);

#endif
