/* Classes, methods and messages as a programmer would write them. */
#ifndef HONE_ANALYSIS_CALL_NAMES_H
#define HONE_ANALYSIS_CALL_NAMES_H

#include "analysis/calls.h"

/* Of a class or a target. */
const char *receiver_name(Arena *arena, const Profile *profile, uint64_t id);
const char *message_name(Arena *arena, const Calls *calls, const Message *message);
/* The class that declares a site's method, if it always is the receiver and nothing in the map
 * derives from it. Otherwise NULL. */
const char *class_that_could_be_final(Arena *arena, const Calls *calls, const CallSite *site);

#endif
