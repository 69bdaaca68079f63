#include "profile/ingredients.h"

#include "base/buffer.h"
#include "base/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ID_DIGITS = 16, MOST_EXTENT_DIGITS = 19 };
/* A sum of many runs would otherwise list each object of each, to little use. */
enum { MOST_LISTED_FILES = 20000 };

void ingredients_add(Arena *arena, Ingredients *list, Ingredient ingredient)
{
    /* So a sum of many files without lists takes no more memory than a sum of one. */
    if (list->count && list->items[list->count - 1].id == ingredient.id &&
        list->items[list->count - 1].extent >= ingredient.extent)
        return;

    Ingredient *added = ARRAY_ADD(arena, list);
    if (added)
        *added = ingredient;
}

void ingredients_join(Arena *arena, Ingredients *list, const Ingredients *more)
{
    if (!more->count && !more->elsewhere)
        ingredients_add(arena, list, (Ingredient){INGREDIENT_UNNAMED, INGREDIENT_WHOLE, false});
    list->shares += more->shares;
    for (size_t i = 0; i < more->count; i++)
        ingredients_add(arena, list, more->items[i]);
}

bool ingredients_name_a_run(const Ingredients *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].id != INGREDIENT_UNNAMED && !list->items[i].is_file)
            return true;
    return false;
}

uint64_t ingredients_share(const Ingredients *list, size_t object, size_t count)
{
    uint64_t seed = 0;

    for (size_t i = 0; i < list->count; i++)
        seed = list->items[i].id > seed ? list->items[i].id : seed;

    /* The square keeps other choices of objects from adding up to 0. */
    uint64_t own = table_mix(seed, object), next = table_mix(seed, (object + 1) % count);
    return own * own - next * next;
}

static int compare_ingredients(const void *left, const void *right)
{
    const Ingredient *a = left, *b = right;

    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(b->extent, a->extent);
}

void ingredients_tidy(Ingredients *list)
{
    size_t kept = 0;

    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_ingredients);
    for (size_t i = 0; i < list->count; i++)
        if (!kept || list->items[kept - 1].id != list->items[i].id)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

const char *ingredients_to_text(Arena *arena, const Ingredients *list)
{
    Ingredients tidy = {0};
    Buffer text = {0};
    size_t files = 0;

    ingredients_join(arena, &tidy, list);
    ingredients_tidy(&tidy);
    for (size_t i = 0; i < tidy.count; i++)
        files += tidy.items[i].is_file;
    for (const Ingredient *item = tidy.items; item < tidy.items + tidy.count; item++) {
        if (item->is_file && files > MOST_LISTED_FILES)
            continue;
        buffer_format(&text, "%s%0*" PRIx64, text.size ? " " : "", ID_DIGITS, item->id);
        if (item->is_file || item->extent != INGREDIENT_WHOLE)
            buffer_format(&text, "%c%" PRId64, item->is_file ? '@' : ':', item->extent);
    }
    return buffer_into_text(&text, arena);
}

bool ingredients_from_text(Arena *arena, const char *text, Ingredients *list, Error *error)
{
    for (const char *at = text; *at; at += *at == ' ') {
        Ingredient ingredient = {strtoull(at, NULL, 16), INGREDIENT_WHOLE, false};

        if (strspn(at, "0123456789abcdef") != ID_DIGITS)
            return FAIL(error, "wanted the id of a run in its ingredients, found %.40s", at);
        at += ID_DIGITS;
        ingredient.is_file = *at == '@';
        if (*at == ':' || ingredient.is_file) {
            size_t digits = strspn(++at, "0123456789");

            if (!digits || digits > MOST_EXTENT_DIGITS)
                return FAIL(error, "wanted the counts of a run in its ingredients, found %.40s",
                            at);
            ingredient.extent = strtoll(at, NULL, 10);
            at += digits;
        }
        ingredients_add(arena, list, ingredient);
    }
    return arena_check(arena, error);
}
