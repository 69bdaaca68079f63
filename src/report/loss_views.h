/* What a profile lacks: counts that were lost, and bursts enough to be trusted. */
#ifndef HONE_REPORT_LOSS_VIEWS_H
#define HONE_REPORT_LOSS_VIEWS_H

#include "base/json.h"
#include "profile/losses.h"
#include "profile/sampling.h"

json_t *json_of_losses(const Losses *losses);
/* Why a thin profile is not to be trusted, and what to do. */
const char *text_of_thinness(Arena *arena, const Sampling *sampling);

#endif
