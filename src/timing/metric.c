#include "timing/metric.h"

#include "base/text.h"
#include "timing/screen.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 63 };

static const char digits[] = "0123456789";

static bool compile(const Metric *metric, regex_t *regex, Error *error)
{
    int failure = regcomp(regex, metric->pattern, REG_EXTENDED);
    char reason[200];

    if (!failure)
        return true;
    regerror(failure, regex, reason, sizeof reason);
    return FAIL_USAGE(error, "%s is no extended regular expression: %s", metric->pattern, reason);
}

bool metric_check(const Metric *metric, Error *error)
{
    regex_t regex;

    if (!metric->pattern)
        return true;
    if (!compile(metric, &regex, error))
        return false;
    regfree(&regex);
    return true;
}

double metric_seconds_in(const char *unit)
{
    static const struct {
        const char *names[6];
        double seconds;
    } times[] = {{{"ns", "nsec", "nsecs"}, 1e-9},
                 {{"us", "usec", "usecs", "\u00b5s", "\u03bcs"}, 1e-6},
                 {{"ms", "msec", "msecs"}, 1e-3},
                 {{"s", "sec", "secs", "second", "seconds"}, 1},
                 {{"m", "min"}, 60}};

    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (text_matches(unit, times[i].names))
            return times[i].seconds;
    return 0;
}

/* Load tools choose the unit to suit the figure, so that 950us follows 1.02ms. */
static double scale_of(const char *text)
{
    static const char prefixes[] = "KMGT";
    char unit[LONGEST_NUMBER + 1] = "";

    text += *text == ' ';
    for (size_t i = 0; i < LONGEST_NUMBER && (isalpha((unsigned char)text[i]) || text[i] & 0x80);
         i++)
        unit[i] = text[i];
    if (metric_seconds_in(unit) > 0)
        return metric_seconds_in(unit);

    const char *prefix = *unit ? strchr(prefixes, *unit == 'k' ? 'K' : *unit) : NULL;
    if (prefix && text_matches(unit + 1, LIST("i", "i[Bb]", "ibit*")))
        return pow(1024, (double)(prefix - prefixes + 1));
    return prefix && text_matches(unit + 1, LIST("", "[Bb]", "bit*", "[Bb]yte*", "[Bbqrt]ps", "op",
                                                 "ops", "iops", "req*", "msg*", "Hz"))
               ? pow(1000, (double)(prefix - prefixes + 1))
               : 1;
}

/* Takes the first number before `limit`, and returns its first digit; or NULL if there is
 * none. Its unit may lie beyond. */
static const char *read_number(const char *text, const char *limit, double *figure)
{
    const char *first = text + strcspn(text, digits), *at = first;
    char number[LONGEST_NUMBER + 1] = "", *end;
    size_t length = 0;

    if (at >= limit)
        return NULL;
    at -= at > text && at[-1] == '.' && (at == text + 1 || at[-2] != '.');

    bool negative = at > text && at[-1] == '-' && (at == text + 1 || at[-2] == ' ');
    while (length < LONGEST_NUMBER && at < limit && strchr("0123456789.eE+-", *at)) {
        number[length++] = *at++;
        at += at + 1 < limit && *at == ',' && strspn(at + 1, digits) == 3;
    }

    double value = strtod(number, &end);
    value *= scale_of(at - strlen(end));
    *figure = isfinite(value) && !negative ? value : 0;
    return first;
}

bool metric_read(const Metric *metric, Bytes output, double *figure, Buffer *places, Error *error)
{
    Screen screen = {.output = output};
    regex_t regex;

    if (!compile(metric, &regex, error))
        return false;
    while (screen_next_line(&screen)) {
        const char *text = (const char *)screen.line.data;
        regmatch_t match[2];

        if (regexec(&regex, text, COUNT_OF(match), match, 0) != 0)
            continue;

        const char *digit =
            match[1].rm_so >= 0
                ? read_number(text + match[1].rm_so, text + match[1].rm_eo, figure)
                : read_number(text + match[0].rm_eo, text + screen.line.size, figure);
        if (digit && places)
            buffer_add(places, &BUFFER_ITEMS(&screen.offsets, size_t)[digit - text],
                       sizeof(size_t));
    }

    bool ok = !screen.line.exhausted && !(places && places->exhausted);
    regfree(&regex);
    screen_free(&screen);
    return ok || FAIL_MEMORY(error);
}

void metric_explain_absence(const Metric *metric, const char *command, Error *error)
{
    error_set(error, ERROR_FAILED,
              "`%s` printed no figure above zero after `%s`; if the number comes first, put it in "
              "parentheses, as in '([0-9.]+) requests'",
              command, metric->pattern);
}
