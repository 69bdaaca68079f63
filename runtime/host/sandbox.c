/* Telling whether it is safe to join. No process can read what its seccomp filters forbid, so only
 * their number is compared. Those that were there when the tree began are a container's or a
 * service manager's, and are meant for whole programs. Any more are the host's own, and may kill it
 * for any call that it does not make itself. */
#include "host.h"

#include <sys/prctl.h>

enum { MOST_ANCESTORS = 16, FILTERS_OF_A_CONTAINER = 1 };

/* For a plain program, the nearest ancestor of another name shows what it began with. A process
 * that was put into a container has no parent there. */
static uint64_t filters_at_start(ProcessStatus own)
{
    ProcessStatus status = own;

    for (int depth = 0; depth < MOST_ANCESTORS && status.name == own.name; depth++) {
        if (!status.parent)
            return FILTERS_OF_A_CONTAINER;
        status = proc_status((long)status.parent);
    }
    return status.name == own.name ? 0 : status.filters;
}

bool sandbox_may_object(uint64_t token, uint64_t *filters)
{
    ProcessStatus own = proc_status(0);

    *filters = own.filters;
    if (!own.has_filters) {
        /* A filter that lets a whole program start also lets it ask. */
        if (this_image.may_be_late)
            return true;
        *filters = SYSTEM(prctl, PR_GET_SECCOMP) > 0;
        return token && *filters;
    }
    if (token)
        return own.filters > token_filters(token);
    return own.filters && this_image.may_be_late && !this_image.program_has_runtime &&
           own.filters > filters_at_start(own);
}
