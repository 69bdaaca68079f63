/* The framing that .gcda and .gcno have in common (GCC's gcov-io.h): a header, then records of a
 * tag, a length and that much data. */
#ifndef HONE_FORMAT_GCC_SHARED_H
#define HONE_FORMAT_GCC_SHARED_H

#include "base/cursor.h"

enum { GCC_TAG_FUNCTION = 0x01000000 };

typedef struct {
    uint32_t version, stamp, checksum;
} GccHeader;

typedef struct {
    uint32_t tag;
    Cursor data;
    size_t zero_bytes; /* a negative length stands for this many bytes of zeros */
} GccRecord;

enum { GCDA_TAG_COUNT = 10 };

/* What one of GCC's kinds of counter is to a Function. */
typedef struct {
    bool holds_values;
    int kind; /* a ValueKind if so, else a CounterKind */
} GcdaTag;

GcdaTag gcda_tag(size_t index);

/* For a version that was just read. */
bool gcc_check_version(const Cursor *cursor, uint32_t version);
/* GCC 11 counts lengths in words, later releases in bytes. */
size_t gcc_length_unit(uint32_t version);
bool gcc_has_checksum(uint32_t version);
bool gcc_read_header(Cursor *cursor, const char magic[4], GccHeader *header);
/* The tag is 0 at the end of the file. */
bool gcc_read_record(Cursor *cursor, uint32_t version, GccRecord *record);

#endif
