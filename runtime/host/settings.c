/* The environment, read once. A value that makes no sense leaves the default, and a mark in the
 * files for their reader to report. */
#include "host.h"

#include <sys/auxv.h>

extern char **environ;

static const uint64_t billion = 1000000000, usual_rate = 2500000;

/* Not getenv(), which some programs replace with one that is not ready yet. */
static const char *variable_or_empty(const char *name)
{
    for (char **entry = environ; entry && *entry; entry++) {
        const char *rest = text_after(*entry, name);

        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

static const char *variable(const char *name)
{
    const char *value = variable_or_empty(name);

    return value && *value ? value : NULL;
}

Asked settings_asked(void)
{
    const char *mode = variable("HONE_SAMPLE"), *folder = variable_or_empty("HONE_PROFILE_DIR");

    if ((mode && text_is(mode, "off")) || (folder && !*folder) || getauxval(AT_SECURE))
        return ASKED_FOR_NONE;
    return folder ? ASKED_FOR_PROFILE : ASKED_NOTHING;
}

/* A decimal such as 0.25 or 5%, in billionths. */
static bool parse_decimal(const char *text, uint64_t *billionths)
{
    uint64_t whole = 0;

    if ((*text != '.' && !text_read_number(&text, 10, &whole)) || whole > billion)
        return false;
    *billionths = whole * billion;
    text += *text == '.';
    for (uint64_t place = billion / 10; *text >= '0' && *text <= '9'; place /= 10)
        *billionths += place * (uint64_t)(*text++ - '0');
    if (*text == '%')
        *billionths /= 100;
    return text_is(text, "") || text_is(text, "%");
}

/* All in billionths of the variable's unit. */
static uint64_t read_decimal(Settings *settings, const char *name, uint64_t least, uint64_t most,
                             uint64_t usual)
{
    const char *text = variable(name);
    uint64_t value;

    if (text && parse_decimal(text, &value) && value >= least && value <= most)
        return value;
    settings->some_ignored |= text != NULL;
    return usual;
}

/* The host may change its folder later. */
static bool read_folder(Settings *settings)
{
    const char *folder = variable("HONE_PROFILE_DIR");
    char *room = settings->folder;

    if (!folder || (*folder != '/' && (SYSTEM(getcwd, room, sizeof settings->folder) < 0 ||
                                       !text_append(room, sizeof settings->folder, "/"))))
        return false;
    if (!text_append(room, sizeof settings->folder, folder))
        return false;
    /* With these at its end, a link in the folder's place would be followed. */
    while (room[1] && (text_has_suffix(room, "/") || text_has_suffix(room, "/.")))
        room[text_length(room) - 1] = 0;
    return *room == '/';
}

bool settings_read(Settings *settings, Request *request)
{
    const char *mode = variable("HONE_SAMPLE"), *label = variable("HONE_PROFILE_LABEL");
    const uint64_t most = billion * billion;

    settings->rate = read_decimal(settings, "HONE_SAMPLE_RATE", 0, billion, usual_rate);
    settings->burst_ns = (int64_t)(read_decimal(settings, "HONE_SAMPLE_BURST_US", billion,
                                                10000000 * billion, 200 * billion) /
                                   1000000);
    settings->period_ns =
        (int64_t)read_decimal(settings, "HONE_PROFILE_PERIOD", 0, most, 600 * billion);
    settings->period_is_set = variable("HONE_PROFILE_PERIOD") != NULL;
    settings->budget =
        read_decimal(settings, "HONE_PROFILE_BUDGET_MB", 0, most, SPOOL_USUAL_BUDGET_MB * billion) /
        1000;
    if (mode && text_is(mode, "always"))
        settings->rate = SPOOL_FULL_RATE;
    else if (mode && text_is(mode, "manual"))
        settings->manual = true;
    else if (mode && !text_is(mode, "on"))
        settings->some_ignored = true;
    if (label)
        text_append(request->label, sizeof request->label, label);
    request->has_label = true;
    if (read_folder(settings))
        request->settings_digest = settings_digest(settings);
    return request->settings_digest;
}
