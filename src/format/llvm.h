/* LLVM's instrumentation profiles: raw, indexed and text. Readers fill a batch; writers take a
 * sorted profile. */
#ifndef HONE_FORMAT_LLVM_H
#define HONE_FORMAT_LLVM_H

#include "base/progress.h"
#include "profile/batch.h"

bool llvm_raw_recognize(Bytes bytes);
bool llvm_is_raw_file(const char *path);
bool llvm_raw_read(Bytes bytes, Batch *batch, Error *error);

bool llvm_indexed_recognize(Bytes bytes);
bool llvm_indexed_read(Bytes bytes, Batch *batch, Error *error);
/* Leaves out what the version cannot hold. */
bool llvm_indexed_write(const Profile *profile, unsigned version, Buffer *out, Error *error);

/* Reads only Hone's note, if any, from an indexed or text file that begins with `start`. */
bool llvm_load_note(const char *path, Bytes start, Profile *head, Error *error);

bool llvm_text_recognize(Bytes bytes);
bool llvm_text_read(Bytes bytes, Batch *batch, Error *error);
/* Leaves out what the LLVM of that indexed version cannot read. */
bool llvm_text_write(const Profile *profile, unsigned version, Buffer *out, Error *error);

/* The indexed version that brought each thing. */
enum {
    INDEXED_VALUES = 3,
    INDEXED_SUMMARY = 4,
    INDEXED_OLDEST_WRITTEN = 7,
    INDEXED_MEMPROF = 8,
    INDEXED_BINARY_IDS = 9,
    INDEXED_TRACES = 10,
    INDEXED_BITMAPS = 11,
    INDEXED_VTABLES = 12, /* and another layout of bitmaps */
    INDEXED_SHORT_HASHES = 13,
    INDEXED_NEWEST = 13,
};

enum { LLVM_OLDEST_TARGET = 12, LLVM_FIRST_WITH_SEMICOLON = 18 };

/* The newest indexed version that an LLVM release reads. */
unsigned llvm_release_version(int release);
/* The oldest indexed version that holds the profile. */
unsigned llvm_least_version(const Profile *profile);
/* The version to write for an LLVM release or, with 0, for as many as can be. Warns of all that
 * the output will lack, and fails if that release would misread the counters. */
bool llvm_choose_version(const Profile *profile, int release, bool text, const Progress *progress,
                         unsigned *version, Error *error);

#endif
