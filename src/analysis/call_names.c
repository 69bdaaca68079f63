#include "analysis/call_names.h"

#include "abi/calls.h"
#include "analysis/symbols.h"

#include <inttypes.h>

static const char *without(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

const char *receiver_name(Arena *arena, const Profile *profile, uint64_t id)
{
    const char *name = id ? profile_name_of(profile, id) : "(outside the profiled code)";

    if (!name)
        return arena_format(arena, "0x%" PRIx64, id);
    return id ? without(readable_name(arena, name), "vtable for ") : name;
}

/* "area() const" of "thunk to ns::Circle<a::B>::area() const (shapes.cc)". */
static const char *method_of(Arena *arena, const char *symbol)
{
    const char *name =
                   readable_name(arena, strrchr(symbol, ';') ? strrchr(symbol, ';') + 1 : symbol),
               *method = name;
    int depth = 0;

    for (const char *at = name;
         *at && !(!depth && text_starts_with(at, "operator") && at == method); at++) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (!depth && text_starts_with(at, "::"))
            method = at + 2;
    }
    return method;
}

/* The first word after the selector's kind. */
static const char *owner_of(Arena *arena, const char *selector)
{
    const char *owner = strchr(selector, ' ') + 1;

    return arena_text_n(arena, owner, strcspn(owner, " "));
}

static const char *class_of(Arena *arena, const char *selector)
{
    return without(readable_name(arena, owner_of(arena, selector)), "typeinfo name for ");
}

static const char *name_method(Arena *arena, const Calls *calls, const Message *message)
{
    const char *class = class_of(arena, message->text);

    for (size_t i = 0; i < message->sends.targets.count; i++) {
        const char *symbol = profile_name_of(calls->profile, message->sends.targets.items[i].value);
        const char *method = symbol ? method_of(arena, symbol) : NULL;

        if (method)
            return *method == '~' ? arena_format(arena, "the destructor of %s", class)
                                  : arena_format(arena, "%s::%s", class, method);
    }
    return arena_format(arena, "%s, slot%s", class, strrchr(message->text, ' '));
}

const char *message_name(Arena *arena, const Calls *calls, const Message *message)
{
    const char *text = message->text, *tab = strchr(text, '\t');

    if (text_starts_with(text, SELECTOR_VIRTUAL))
        return name_method(arena, calls, message);
    if (text_starts_with(text, SELECTOR_VARIABLE))
        return readable_name(arena, owner_of(arena, text));
    if (!text_starts_with(text, SELECTOR_FIELD) || !tab)
        return text;

    const char *start = without(text, SELECTOR_FIELD), *index = tab;
    while (index > start && *index != ' ')
        index--;
    return tab[1] ? arena_format(arena, "%.*s.%s", (int)(index - start), start, tab + 1)
                  : arena_format(arena, "%.*s, field%.*s", (int)(index - start), start,
                                 (int)(tab - index), index);
}

const char *class_that_could_be_final(Arena *arena, const Calls *calls, const CallSite *site)
{
    const char *selector =
        site->message == NO_MESSAGE ? "" : calls->messages.items[site->message].text;

    if (!text_starts_with(selector, SELECTOR_VIRTUAL) || site->sends.classes.count != 1)
        return NULL;

    const char *type = owner_of(arena, selector),
               *own = arena_format(arena, "_ZTV%s", without(type, "_ZTS"));
    for (size_t i = 0; i < calls->map->vtables.count; i++)
        if (text_equal(calls->map->vtables.items[i].type, type) &&
            !text_equal(calls->map->vtables.items[i].name, own))
            return NULL;
    return site->sends.classes.items[0].value == digest_name(own) ? class_of(arena, selector)
                                                                  : NULL;
}
