/* What `hone optimize` last concluded, kept in the store's folder for `hone report`. */
#ifndef HONE_STORE_VERDICT_H
#define HONE_STORE_VERDICT_H

#include "base/json.h"
#include "store/store.h"

/* Keeps the command's JSON object, adding `version` and `time`. Later versions only add keys. */
bool store_put_verdict(Store *store, const json_t *document, Error *error);
/* The caller releases it. It is NULL if there is none. */
bool store_get_verdict(Store *store, json_t **verdict, Error *error);

#endif
