/* The conventions that all of libhone's functions share. */
#include "api/handles.h"

#include <stdlib.h>
#include <string.h>

struct hone_error {
    Error error;
};

static const hone_error no_memory = {{ERROR_MEMORY, "out of memory"}};

const char *hone_version(void)
{
    return HONE_VERSION;
}

hone_error *api_result(bool ok, const Error *error)
{
    if (ok)
        return NULL;

    hone_error *result = error->code == ERROR_MEMORY ? NULL : malloc(sizeof *result);
    if (!result)
        return (hone_error *)&no_memory;
    result->error = *error;
    return result;
}

bool api_succeeded(hone_error *result, Error *error)
{
    if (!result)
        return true;
    *error = result->error;
    hone_error_free(result);
    return false;
}

hone_error_kind hone_error_get_kind(const hone_error *error)
{
    static const hone_error_kind kinds[] = {
        [ERROR_FAILED] = HONE_ERROR_FAILED,       [ERROR_USAGE] = HONE_ERROR_ARGUMENT,
        [ERROR_INTERRUPTED] = HONE_ERROR_STOPPED, [ERROR_MEMORY] = HONE_ERROR_MEMORY,
        [ERROR_MISMATCH] = HONE_ERROR_MISMATCH,
    };

    return kinds[error->error.code];
}

const char *hone_error_message(const hone_error *error)
{
    return error->error.message;
}

void hone_error_free(hone_error *error)
{
    if (error != &no_memory)
        free(error);
}

bool api_read_options(const hone_options *given, hone_options *options, Error *error)
{
    *options = (hone_options){0};
    if (!given)
        return true;
    if (given->size < sizeof given->size)
        return FAIL_USAGE(error, "set the size of hone_options to its sizeof");
    for (size_t i = sizeof *options; i < given->size; i++)
        if (((const char *)given)[i])
            return FAIL_USAGE(error, "an option is newer than libhone " HONE_VERSION);
    memcpy(options, given, given->size < sizeof *options ? given->size : sizeof *options);
    return (unsigned)options->format <= HONE_FORMAT_GCDA ||
           FAIL_USAGE(error, "the format %d is not known", (int)options->format);
}

void api_fill(void *given, const void *full, size_t full_size)
{
    size_t size;

    memcpy(&size, given, sizeof size);
    memcpy(given, full, size < full_size ? size : full_size);
    memcpy(given, &size, sizeof size);
}

_Static_assert((int)HONE_MESSAGE_STATUS == PROGRESS_STATUS &&
                   (int)HONE_MESSAGE_NOTE == PROGRESS_NOTE &&
                   (int)HONE_MESSAGE_WARNING == PROGRESS_WARNING,
               "message kinds are passed as they are");

static void tell_caller(void *context, ProgressKind kind, const char *text)
{
    const hone_options *options = context;

    if (options->on_message)
        options->on_message(options->context, (hone_message_kind)kind, text);
}

static bool ask_caller(void *context)
{
    const hone_options *options = context;

    return options->should_stop && options->should_stop(options->context);
}

Progress api_progress(const hone_options *options)
{
    return (Progress){tell_caller, (void *)options, ask_caller};
}

static void tell_progress(void *context, hone_message_kind kind, const char *text)
{
    progress_tell(context, (ProgressKind)kind, "%s", text);
}

static bool ask_progress(void *context)
{
    return !progress_check(context, &(Error){0});
}

hone_options api_options_for(const Progress *progress)
{
    return (hone_options){.size = sizeof(hone_options),
                          .on_message = tell_progress,
                          .should_stop = ask_progress,
                          .context = (void *)progress};
}
