/* The arguments of frames, where the debug data says how to find them. */
#ifndef HONE_PAUSE_ARGUMENTS_H
#define HONE_PAUSE_ARGUMENTS_H

#include "pause/unwind.h"

Arguments arguments_read(Recording *recording, const Unwinding *unwinding);

#endif
