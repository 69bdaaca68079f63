/* Learning which indirect calls GCC promoted. It keeps a test only where it can inline the target,
 * and its remarks tell that. They spell names in several ways, so only the last word of each is
 * compared. */
#include "toolchain/job.h"

#include "analysis/symbols.h"
#include "base/file.h"
#include "toolchain/call_outcomes.h"

#include <ctype.h>
#include <inttypes.h>

/* "area" of "virtual long ns::Circle<T>::area() const/12" or "area.constprop/13". */
static const char *last_word(Arena *arena, const char *name)
{
    Bytes word = {(const uint8_t *)name, 0};
    int depth = 0;

    for (const char *at = name;
         *at && (depth || !strchr("(./", *at) || text_starts_with(at, "(anonymous")); at++) {
        bool in_word = !depth && (isalnum((unsigned char)*at) || *at == '_');

        depth += (*at == '<') - (depth && *at == '>');
        if (in_word && (const char *)word.data + word.size != at)
            word = (Bytes){(const uint8_t *)at, 0};
        word.size += in_word;
    }
    return arena_text_n(arena, (const char *)word.data, word.size);
}

/* That word may be a symbol, as a thunk's is. */
static uint64_t name_key(Arena *arena, const char *name)
{
    return digest_name(last_word(arena, readable_name(arena, last_word(arena, name))));
}

uint64_t gcc_call_key(Arena *arena, const char *caller, const char *target)
{
    return table_mix(name_key(arena, caller), name_key(arena, target));
}

bool gcc_ask_for_remarks(Job *job, Error *error)
{
    for (size_t i = 0; i < job->invocation.arguments.count; i++)
        if (text_starts_with(job->invocation.arguments.items[i], "-fopt-info"))
            return true;
    job->has_remarks = job->exchange.prediction;
    if (job->has_remarks)
        words_add(job->arena, &job->flags, "-fopt-info-inline-optimized=" REMARKS_PATH);
    return !job->has_remarks || exchange_open_remarks(error);
}

bool gcc_read_remarks(Job *job, Error *error)
{
    static const char start[] = " Inlined ", middle[] = " into ";
    Bytes remarks;

    if (!job->has_remarks)
        return true;
    if (!file_read(job->arena, REMARKS_PATH, &remarks, error))
        return false;
    /* This one only says that GCC was asked. */
    json_array_append_new(job->calls, call_event_read("0 0 0"));
    for (const char *at = strstr((const char *)remarks.data, start); at;
         at = strstr(at + 1, start)) {
        const char *caller = strstr(at, middle);
        uint64_t key =
            caller ? gcc_call_key(job->arena, caller + strlen(middle), at + strlen(start)) : 0;
        const char *text = arena_format(job->arena, " %" PRIu64 " ", key);

        if (strstr(job->exchange.prediction, text))
            json_array_append_new(
                job->calls, call_event_read(arena_format(job->arena, "%d%s0", CALL_INLINED, text)));
    }
    return arena_check(job->arena, error);
}
