/* What the plugin and Hone agree on, to give a function a version for each workload. */
#ifndef HONE_ABI_VERSIONS_H
#define HONE_ABI_VERSIONS_H

/* A version's record has the name of a static function in a file that does not exist: this, the
 * workload's number from 1, a dash, the name of the function's file if it is static, a semicolon
 * and its symbol. So it is carried as any other is. */
#define VERSION_PREFIX "/hone-version/"
#define VERSION_FORMAT VERSION_PREFIX "%zu-%s%s"

/* See <hone/workload.h>. */
#define VERSION_NUMBER_SYMBOL "hone_workload_number"
#define VERSION_NAMES_SYMBOL "hone_workload_names"
#define VERSION_VARIABLE "HONE_WORKLOAD"

#endif
