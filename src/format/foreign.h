/* Files that get mistaken for an instrumentation profile. */
#ifndef HONE_FORMAT_FOREIGN_H
#define HONE_FORMAT_FOREIGN_H

#include "base/buffer.h"

/* Whether a file that starts so is for one of Hone's readers. If not, says what it is. */
bool profile_check_start(Bytes start, Error *error);

#endif
