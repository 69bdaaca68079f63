/* Taking one sample of a family of processes. A waiting thread is read as it is. A running one is
 * stopped only while its stack is copied, and the copy is unwound later. A thread in a long system
 * call stops only at the end of it, and that sighting then goes to every sample taken meanwhile. */
#ifndef HONE_PAUSE_CAPTURE_H
#define HONE_PAUSE_CAPTURE_H

#include "base/progress.h"
#include "pause/family.h"
#include "pause/unwind.h"

typedef struct {
    Recording *recording;
    const Words *thread_patterns; /* none takes all */
    const Progress *progress;
    pid_t command; /* our own child, or 0 */

    Family family;
    Modules modules;
    Unwinding unwinding;
    Buffer stop_seconds;
    size_t held, copied; /* threads that are attached; copies not yet unwound */
    bool command_ended;
    int command_wait_status;
    unsigned warned;
} Capture;

void capture_sample(Capture *capture, double seconds);
/* Serves the threads that have stopped, without waiting. SIGCHLD says when there may be some. */
void capture_serve(Capture *capture);
void capture_unwind_copies(Capture *capture);
/* Gives up the transfers that are being resumed. */
void capture_hurry(Capture *capture);
void capture_free(Capture *capture);

#endif
