/* Where things lie in a raw profile (LLVM's InstrProfData.inc). A file holds one image for each
 * binary: a header, binary ids, function records, counters, bitmaps, names, vtable records, their
 * names, and value data. It has the pointer size and byte order of the program that wrote it. */
#ifndef HONE_FORMAT_LLVM_RAW_LAYOUT_H
#define HONE_FORMAT_LLVM_RAW_LAYOUT_H

#include "format/llvm_shared.h"

typedef struct {
    uint32_t version;
    size_t pointer_size, record_size, record_count, counter_size, vtable_count;
    bool timestamps; /* each function's counters begin with the time of its first call */
    uint64_t counters_delta, bitmap_delta;
    Cursor records, counters, bitmaps, names, vtables, vtable_names;
} RawImage;

typedef struct {
    size_t offset; /* in the file */
    uint64_t id, hash;
    uint64_t counters_at, bitmap_at; /* within their sections */
    uint32_t counter_count, bitmap_size, sites[LLVM_VALUE_KINDS];
} RawRecord;

typedef struct {
    uint64_t id, address, size;
} RawVtable;

/* What runs of one binary share, wherever it was loaded. Each digest covers all that depends on it,
 * so that damage is found in any order of the files. */
typedef struct {
    uint64_t names;     /* the section, and the records' ids */
    uint64_t addresses; /* those, and the functions' distances from the first */
    uint64_t layout;    /* those names, and all else that the records say */
    uint64_t first_address;
} RawDigests;

/* Gives `head` the image's kind and binary ids, and leaves the cursor at the value data. */
bool raw_image_read(Cursor *cursor, RawImage *image, Profile *head);
/* For records that come without the rest of a raw profile. The pointer size must be set. */
bool raw_image_read_version(Cursor *cursor, RawImage *image, Profile *head);
/* Teaches the batch's catalog the names of the image's functions. */
bool llvm_raw_read_names(const RawImage *image, size_t file_size, Batch *batch);
RawDigests raw_digests(const RawImage *image);
/* These cannot fail for an index below the image's count. */
RawRecord raw_record(const RawImage *image, size_t index);
uint64_t raw_record_id(const RawImage *image, size_t index);
/* 0 for a function that no pointer can call. */
uint64_t raw_record_address(const RawImage *image, size_t index);
RawVtable raw_vtable(const RawImage *image, size_t index);

/* The counters that an image's records have claimed so far. Zeroed, none have. */
typedef struct {
    uint64_t end;  /* past the start of the last of them */
    size_t listed; /* records in `owners`, which is filled only once one is out of order */
    Table owners;
} RawClaims;

/* False if an earlier record of the same function has the same counters. With full LTO, Clang 14
 * gives an inline function a record for each file, and each has values of its own. Call this for
 * each record in turn. Exhaustion is left for arena_check(). */
bool raw_claim_counters(Arena *arena, const RawImage *image, size_t index, const RawRecord *record,
                        RawClaims *claims);

#endif
