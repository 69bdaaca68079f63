/* Between dossier.c, which tells inputs apart, and dossier_profiles.c. */
#ifndef HONE_WORKFLOW_DOSSIER_SHARED_H
#define HONE_WORKFLOW_DOSSIER_SHARED_H

#include "workflow/dossier.h"

/* Warns, and keeps the text for the page. */
void dossier_note(Dossier *dossier, const char *text);

bool dossier_add_files(Store *store, Dossier *dossier, const Words *paths, Error *error);
/* The runs or, without any, the profile of `applied`. */
bool dossier_add_stored_profiles(Store *store, Dossier *dossier, Error *error);

#endif
