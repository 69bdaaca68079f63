/* What lies behind libhone's opaque types, and the way between them and the rest of Hone. */
#ifndef HONE_API_HANDLES_H
#define HONE_API_HANDLES_H

#include "base/progress.h"
#include "base/text.h"
#include "profile/profile.h"

#include <hone/hone.h>

struct hone_profile {
    Profile profile;
    const char *formats;
    Words binary_ids;
};

/* Takes over the profile and leaves it empty, even if it fails. */
bool api_adopt_profile(Profile *profile, hone_profile **handle, Error *error);

/* NULL if `ok`. */
hone_error *api_result(bool ok, const Error *error);
/* The reverse. It frees `result`. */
bool api_succeeded(hone_error *result, Error *error);

/* Copies a caller's options, which may be NULL or of another release's size. */
bool api_read_options(const hone_options *given, hone_options *options, Error *error);
/* Passes messages to the options' callbacks. It points to `options`. */
Progress api_progress(const hone_options *options);
/* The reverse: options whose callbacks lead to `progress`. */
hone_options api_options_for(const Progress *progress);

/* Fills as much of a caller's struct as it has, and leaves its `size`. */
void api_fill(void *given, const void *full, size_t full_size);

#endif
