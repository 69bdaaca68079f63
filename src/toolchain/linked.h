/* What is in the programs and shared libraries of a build. */
#ifndef HONE_TOOLCHAIN_LINKED_H
#define HONE_TOOLCHAIN_LINKED_H

#include "toolchain/build.h"

/* Keeps the ids and maps of those that this build linked and, if it samples, fills its `sampling`
 * from all of them. `records` are the wrappers'. The build must be in the store. */
bool linked_read(Store *store, const BuildRequest *request, const json_t *records, Build *build,
                 Error *error);

#endif
