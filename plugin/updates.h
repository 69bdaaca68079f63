/* Updates of counters. Until the end of optimization one is a call that touches only memory out of
 * the program's reach. A store would make LLVM think worse of all the code around it. */
#ifndef HONE_PLUGIN_UPDATES_H
#define HONE_PLUGIN_UPDATES_H

#include "ir.h"

/* The last two stay calls, of the runtime. */
typedef enum { UPDATE_PLAIN, UPDATE_ATOMIC, UPDATE_TARGET, UPDATE_SIZE, UPDATE_NONE } UpdateKind;

/* The call's operands are the number, which is 1 if that is NULL, and the counter. */
Value updates_add(UpdateKind kind, Value number, Value counter, Value before);
UpdateKind update_kind(Value instruction);
/* Takes only additions. */
bool is_update(Value instruction);

#endif
