/* What a study has finished, kept in the store so that it can resume: profiles and timings by name.
 */
#ifndef HONE_WORKFLOW_STUDY_JOURNAL_H
#define HONE_WORKFLOW_STUDY_JOURNAL_H

#include "base/json.h"
#include "workflow/study.h"

typedef struct {
    Arena *arena;
    const char *folder;
    json_t *contents;
} Journal;

/* Starts afresh unless the commands, and the programs of the plain build, are as they were. */
bool journal_open(Journal *journal, Store *store, const StudyRequest *request,
                  const Snapshot *plain, Error *error);
void journal_close(Journal *journal);

bool journal_has_profile(const Journal *journal, const char *name);
/* The profile may be empty. */
bool journal_put_profile(Journal *journal, const char *name, Profile *profile, Error *error);
bool journal_get_profile(const Journal *journal, const char *name, Profile *profile, Error *error);
bool journal_put_speedup(Journal *journal, const char *name, Estimate speedup, Error *error);
/* False if it has none. */
bool journal_find_speedup(const Journal *journal, const char *name, Estimate *speedup);

#endif
