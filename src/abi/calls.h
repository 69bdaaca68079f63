/* What the plugin and Hone agree on about indirect calls. */
#ifndef HONE_ABI_CALLS_H
#define HONE_ABI_CALLS_H

#include "base/digest.h"
#include "base/table.h"

/* A selector says what a call asks for. Calls with the same text, up to any tab, send one message.
 *
 *     virtual TYPE SLOT            TYPE is the mangled name of the class's type
 *     field STRUCT INDEX\tNAME
 *     variable SYMBOL
 *
 * The message of a call that has none is its type in the IR. */
#define SELECTOR_VIRTUAL "virtual "
#define SELECTOR_FIELD "field "
#define SELECTOR_VARIABLE "variable "

static inline uint64_t message_key(const char *message)
{
    return digest_64((Bytes){(const uint8_t *)message, strcspn(message, "\t")});
}

/* A site has two keys, which leave out the path of a static function. The one by message outlasts
 * most edits: `ordinal` counts the earlier sites in the function that send the same. */
static inline uint64_t site_key_by_index(const char *function, size_t index)
{
    const char *path_end = strrchr(function, ';');

    return table_mix(digest_name(path_end ? path_end + 1 : function), index);
}

static inline uint64_t site_key_by_message(const char *function, uint64_t message, size_t ordinal)
{
    return table_mix(site_key_by_index(function, ordinal), message);
}

/* The profile that a compile gets has a record of this name for each message that can be predicted,
 * by its key. It has the hash 0 and one site. */
#define MESSAGE_RECORD_FORMAT "__hone_message.%016" PRIx64

/* The value of -hone-predict: the sends from which a site is reported, the share by which a file
 * may grow in millionths, and whether a function that has no counts may yet be hot. */
#define PREDICTION_FORMAT "%" PRIu64 ",%u,%d"

/* Starts a line of the listing, which goes on with a CallFate, the two keys and, if the site was
 * predicted by its message, its function. */
#define CALL_MARK "Hone call "

/* Of several for one site, the last in this list holds. */
typedef enum {
    CALL_UNSEEN,
    CALL_ELSEWHERE, /* its first target is not defined in the file */
    CALL_LUKEWARM,  /* LLVM does not think it hot */
    CALL_OFFERED,
    CALL_PROMOTED,
    CALL_INLINED,
} CallFate;

#endif
