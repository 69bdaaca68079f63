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

/* Images and collectors cooperate only if these agree; change it with any struct in
 * runtime/protocol.h or runtime/host/host.h. */
#define RUNTIME_VERSION 3

#define STAMP_SECTION ".note.hone.stamp"

/* The program map (format/llvm_map.h), a piece for each source file. It is never loaded. A piece is
 * four letters; its version, its size unpacked and its size as stored, in ULEB128; and its bytes.
 */
#define MAP_SECTION ".hone.map"

/* A sampled object has a second piece there, since its loaded records hold no names. Its bytes are
 * a 32-bit number of ids, the 64-bit ids, and by zlib for each id one of these letters, the name
 * and a zero. */
#define NAMES_MAGIC "HNAM"
enum { NAMES_VERSION = 1, NAME_OF_FUNCTION = 'f', NAME_OF_VTABLE = 'v' };

#endif
