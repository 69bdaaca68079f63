/* The sampler is a process of its own, outside Hone's process group. If Hone is killed or suspended
 * while a thread is held, the sampler is still there to put that thread right and let it go. */
#include "pause/sampler.h"

#include "base/child.h"
#include "base/file.h"
#include "pause/proc.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const PauseRequest *request;
    const char *result_path; /* takes the recording, or the error's message */
    sigset_t mask;
} Errand;

static int run_errand(void *context)
{
    const Errand *errand = context;
    Recording recording = {0};
    Error error;
    bool ok = sampler_run(errand->request, &errand->mask, &recording, &error) &&
              recording_save(&recording, errand->result_path, &error);

    if (!ok)
        file_write(errand->result_path, bytes_of_text(error.message), &(Error){0});
    recording_free(&recording);
    return !ok;
}

bool pause_record(const PauseRequest *request, Recording *recording, Error *error)
{
    if (!request->command && !proc_check_permission(request->process, error))
        return false;

    int descriptor = memfd_create("recording", MFD_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot make room for the recording");

    Arena arena = {0};
    Errand errand = {request, .result_path = arena_format(&arena, "/proc/self/fd/%d", descriptor)};
    Child sampler = {.argv = LIST("the sampler"), .function = run_errand, .context = &errand};
    ChildResult ended;
    Bytes result;

    sigprocmask(SIG_BLOCK, NULL, &errand.mask);

    bool ok = arena_check(&arena, error) && child_run(&sampler, &ended, error) &&
              file_read(&arena, errand.result_path, &result, error);

    if (ok && ended.status == 0)
        ok = recording_decode(result, recording, error);
    else if (ok && ended.status == 1 && result.size)
        ok = FAIL(error, "%s", (const char *)result.data);
    else if (ok)
        ok = FAIL(error, "the sampler %s", child_describe(&arena, &ended));
    close(descriptor);
    arena_free(&arena);
    return ok;
}
