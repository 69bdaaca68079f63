#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, ErrorCode code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
}

void error_set_errno(Error *error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = ERROR_FAILED;
    error_append(error, ": %s", strerror(cause));
}

void error_prefix(Error *error, const char *format, ...)
{
    Error inner = *error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error_append(error, ": %s", inner.message);
}

void error_append(Error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}
