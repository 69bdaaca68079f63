/* Views of a recording and its findings. */
#ifndef HONE_REPORT_PAUSE_VIEWS_H
#define HONE_REPORT_PAUSE_VIEWS_H

#include "base/progress.h"
#include "pause/changes.h"
#include "report/figures.h"
#include "report/sources.h"

typedef struct {
    Arena *arena;
    Sources *sources;
    const Recording *recording;
    const Findings *findings;
    const char *path;                  /* where the recording is kept, or NULL */
    const char *folded;                /* where folded stacks went, or NULL */
    const char *folder;                /* paths below it are shortened */
    size_t most;                       /* in each list of the text */
    bool all;                          /* list the runtime's own functions too */
    size_t first_sample, sample_count; /* to show whole */
    const Recording *earlier;          /* to compare with, or NULL */
    const Findings *earlier_findings;
    Changes changes;
} PauseView;

void text_of_pause(Buffer *out, const PauseView *view);
json_t *json_of_pause(const PauseView *view);
/* All `samples`, whose threads have an index into `stacks`, which hold indices into `frames`. */
json_t *json_of_shared_samples(const PauseView *view);
void text_of_samples(Buffer *out, const PauseView *view);
/* Innermost first, from the frame `from` outwards. */
void text_of_frames(Buffer *out, const PauseView *view, const StackFrames *frames, size_t from,
                    size_t most);
/* "read of /etc/hosts", or "" outside a system call. */
const char *system_call_text(const PauseView *view, const char *call, const char *file);
/* For flame-graph tools: a line for each stack, with its count. */
void folded_stacks(Buffer *out, const PauseView *view);
/* Says what is missing from the stacks, and how to get it. */
void warn_of_gaps(const PauseView *view, const Progress *progress);

#endif
