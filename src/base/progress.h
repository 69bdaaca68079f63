/* How the library tells its caller what it is doing, since it never prints. */
#ifndef HONE_BASE_PROGRESS_H
#define HONE_BASE_PROGRESS_H

#include "base/error.h"

typedef enum {
    PROGRESS_STEP,   /* a new step begins */
    PROGRESS_STATUS, /* the step goes on; replaces the last status */
    PROGRESS_NOTE,
    PROGRESS_WARNING,
} ProgressKind;

typedef struct {
    void (*tell)(void *context, ProgressKind kind, const char *text);
    void *context;
    /* May be NULL. Whether long work should end early; any thread may ask. */
    bool (*stopping)(void *context);
} Progress;

/* Does nothing when `progress` is NULL. */
PRINTF_LIKE(3, 4)
void progress_tell(const Progress *progress, ProgressKind kind, const char *format, ...);

/* False, with ERROR_INTERRUPTED, if the caller wants to stop. */
bool progress_check(const Progress *progress, Error *error);

#endif
