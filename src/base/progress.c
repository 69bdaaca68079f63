#include "base/progress.h"

#include <stdarg.h>
#include <stdio.h>

void progress_tell(const Progress *progress, ProgressKind kind, const char *format, ...)
{
    char text[4096];
    va_list arguments;

    if (!progress || !progress->tell)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    progress->tell(progress->context, kind, text);
}

bool progress_check(const Progress *progress, Error *error)
{
    if (!progress || !progress->stopping || !progress->stopping(progress->context))
        return true;
    error_set(error, ERROR_INTERRUPTED, "interrupted");
    return false;
}
