/* A stop makes a long write to a pipe, and the like, return early with part of its bytes. The
 * program would not have seen that, so the thread is led through calls for the rest. */
#ifndef HONE_PAUSE_TRANSFER_H
#define HONE_PAUSE_TRANSFER_H

#include "pause/processor.h"

typedef enum { TRANSFER_WHOLE, TRANSFER_RESUMABLE, TRANSFER_LEFT_SHORT } TransferState;

/* What became of a call that returned `done` as its thread was stopped. */
TransferState transfer_state(pid_t thread, const SystemCall *call, int64_t done);
/* A call for the bytes after the first `done`, or some of them. False if there are none. */
bool transfer_rest(pid_t thread, const SystemCall *call, uint64_t done, SystemCall *rest);

#endif
