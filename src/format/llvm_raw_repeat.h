/* The short way for another run of the binary that was read last. Its records say what they said
 * then, so its counters go to the same totals, in a few long stretches. */
#ifndef HONE_FORMAT_LLVM_RAW_REPEAT_H
#define HONE_FORMAT_LLVM_RAW_REPEAT_H

#include "format/llvm_raw_layout.h"

/* No program counts this far: at a billion a second it takes two years. */
#define WILD_COUNT (UINT64_C(1) << 56)

/* Stages the image's functions, with their values from `values`. If the image is of another binary
 * or is odd in any way, this changes nothing and is false, and the long way will say why. */
bool raw_repeat(Batch *batch, const RawImage *image, uint64_t digest, Cursor *values);

/* The long way tells of each record in turn. `entry` is NULL for one that it left out. */
void raw_repeat_start(Batch *batch, const RawImage *image, uint64_t digest);
void raw_repeat_learn(Batch *batch, const RawRecord *record, const Entry *entry);

#endif
