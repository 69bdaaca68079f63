/* What a spool holds besides its files of counts (abi/spool.h), and how a reader meets the
 * collectors that write there. A collector is the process that saves one process tree's counts. */
#ifndef HONE_ABI_SPOOL_FOLDER_H
#define HONE_ABI_SPOOL_FOLDER_H

#include <stdint.h>

#define COLLECTOR_NAME "hone-collector"

/* While a file of this name is in the folder, nothing is sampled. */
#define SPOOL_OFF_NAME "off"

/* A loss is marked by an empty file, which needs no room: BUILD-REASON.hlost. BUILD is the first 8
 * bytes of the build id, in hexadecimal. The file's time is that of the latest such loss. */
#define SPOOL_LOSS_SUFFIX ".hlost"
/* Counts could not be saved within HONE_PROFILE_BUDGET_MB. */
#define SPOOL_LOSS_BUDGET "budget"
/* Counts could not be written: the disk was full or failed, or a limit on file sizes applied. */
#define SPOOL_LOSS_WRITE "write"
/* A program ran uncounted, as its collector could not start or could not take it in. */
#define SPOOL_LOSS_START "start"

/* Collectors and readers signal through read locks of one byte (F_OFD_SETLK) on the folder itself.
 * Those need no right to write, reach into containers, and end with their holder.
 *
 * Each collector holds one, at a random offset from SPOOL_LOCK_FIRST up to SPOOL_LOCK_END. The
 * offset is odd if the collector cannot create files there.
 *
 * A reader that wants all counts so far locks SPOOL_LOCK_REQUEST, lists the collectors' locks with
 * F_OFD_GETLK, and waits until those are gone. A collector that sees the request, which it does
 * within half a second, takes a new lock, saves its counts and lets go of the old one. */
#define SPOOL_LOCK_REQUEST INT64_C(0)
#define SPOOL_LOCK_FIRST (INT64_C(1) << 32)
#define SPOOL_LOCK_END (INT64_C(1) << 62)

#endif
