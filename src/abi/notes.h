/* What Hone leaves in a binary. The notes are loaded with it, so they survive stripping. */
#ifndef HONE_ABI_NOTES_H
#define HONE_ABI_NOTES_H

#define NOTE_OWNER "Hone"

enum {
    /* JSON, with no terminator: how the binary was built (toolchain/stamp.h). */
    NOTE_STAMP = 1,
    /* A runtime is linked in. Three 32-bit words: RUNTIME_VERSION, the SpoolKind, and the distance
     * from the third to the runtime's state, by which the images of a process find each other. */
    NOTE_RUNTIME = 2,
};

/* Images cooperate only if these agree; change it with any struct in runtime/runtime.h. */
#define RUNTIME_VERSION 2

#define STAMP_SECTION ".note.hone.stamp"

/* The program map (format/llvm_map.h), a piece for each source file. It is never loaded. */
#define MAP_SECTION ".hone.map"

#endif
