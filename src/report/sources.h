/* Lines of the user's source files, each file read once. */
#ifndef HONE_REPORT_SOURCES_H
#define HONE_REPORT_SOURCES_H

#include "base/buffer.h"
#include "base/text.h"

typedef struct {
    const char *path;
    ARRAY(Bytes) lines;
} SourceFile;

/* Zeroed is empty. */
typedef ARRAY(SourceFile) Sources;

/* Trimmed; NULL if the file or the line is not there. The arena must be the same each time. */
const char *source_line(Arena *arena, Sources *sources, const char *path, size_t number);
/* The same with its indentation. */
const char *source_line_indented(Arena *arena, Sources *sources, const char *path, size_t number);

#endif
