#include "store/verdict.h"

#include "base/file.h"
#include "base/path.h"

#include <time.h>

enum { VERDICT_VERSION = 1 };

static const char *verdict_path(Store *store)
{
    return path_join(&store->arena, store->folder, "verdict.json");
}

bool store_put_verdict(Store *store, const json_t *document, Error *error)
{
    json_t *verdict = json_deep_copy(document);

    json_object_set_new(verdict, "version", json_integer(VERDICT_VERSION));
    json_object_set_new(verdict, "time", json_integer(time(NULL)));
    return json_save_file(verdict_path(store), verdict, error);
}

bool store_get_verdict(Store *store, json_t **verdict, Error *error)
{
    const char *path = verdict_path(store);

    *verdict = NULL;
    return !file_exists(path) || (*verdict = json_read_file(path, error));
}
