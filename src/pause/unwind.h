/* From registers and a stack to frames, by libdw's unwind tables. libdwfl's own walk is not used:
 * it cannot start without the frame pointer, which /proc does not give for a waiting thread. */
#ifndef HONE_PAUSE_UNWIND_H
#define HONE_PAUSE_UNWIND_H

#include "pause/mappings.h"
#include "pause/processor.h"

typedef struct {
    size_t module;
    Image *image;     /* may be NULL */
    uint64_t address; /* in the image; for a caller, the last byte of its call */
    uint64_t bias, cfa;
    Registers registers;
    bool jumped; /* as in Site */
} Frame;

typedef struct {
    const Modules *modules;
    const Mappings *mappings;
    const Memory *memory;

    Buffer frames;   /* innermost first */
    const char *cut; /* as in Stack */
    bool guessed;
    bool left_mappings; /* it met an address in none of them, so they may be out of date */
} Unwinding;

void unwind(Unwinding *unwinding, Registers registers);

#endif
