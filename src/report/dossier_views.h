/* `hone report`: the data of its page, and what the command says of that. */
#ifndef HONE_REPORT_DOSSIER_VIEWS_H
#define HONE_REPORT_DOSSIER_VIEWS_H

#include "workflow/dossier.h"

/* page/data.d.ts describes it. NULL on failure. */
json_t *json_of_dossier(const Dossier *dossier, Error *error);

void text_of_report(Buffer *out, const Dossier *dossier, const char *output, size_t bytes);
json_t *json_of_report(const Dossier *dossier, const char *output, size_t bytes);

#endif
