/* The tables of each version of the store. */
#ifndef HONE_STORE_SCHEMA_H
#define HONE_STORE_SCHEMA_H

#include "store/store.h"

enum { STORE_VERSION = 4 };

/* An empty database has the version 0. Refuses a newer store, and another program's database. */
bool schema_read_version(Store *store, size_t *version, Error *error);
/* Changes the tables of one version into those of a later one. */
bool schema_advance(Store *store, size_t from, size_t to, Error *error);
/* Brings a store that was seen to have `version` up to date, in a transaction of its own. */
bool schema_migrate(Store *store, size_t version, Error *error);

#endif
