#include "timing/metric.h"

#include "base/text.h"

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

static double seconds_in(const char *unit)
{
    static const struct {
        const char *names[6];
        double seconds;
    } times[] = {{{"ns", "nsec", "nsecs"}, 1e-9},
                 {{"us", "usec", "usecs", "\u00b5s", "\u03bcs"}, 1e-6},
                 {{"ms", "msec", "msecs"}, 1e-3},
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
    if (seconds_in(unit) > 0)
        return seconds_in(unit);

    const char *prefix = *unit ? strchr(prefixes, *unit == 'k' ? 'K' : *unit) : NULL;
    if (prefix && text_matches(unit + 1, LIST("i", "i[Bb]", "ibit*")))
        return pow(1024, (double)(prefix - prefixes + 1));
    return prefix && text_matches(unit + 1, LIST("", "[Bb]", "bit*", "[Bb]yte*", "[Bbqrt]ps", "op",
                                                 "ops", "iops", "req*", "msg*", "Hz"))
               ? pow(1000, (double)(prefix - prefixes + 1))
               : 1;
}

/* Takes the first number before `limit`, if there is one. Its unit may lie beyond. */
static void read_number(const char *text, const char *limit, double *figure)
{
    const char *at = text + strcspn(text, digits);
    char number[LONGEST_NUMBER + 1] = "", *end;
    size_t length = 0;

    if (at >= limit)
        return;
    at -= at > text && at[-1] == '.' && (at == text + 1 || at[-2] != '.');

    bool negative = at > text && at[-1] == '-' && (at == text + 1 || at[-2] == ' ');
    while (length < LONGEST_NUMBER && at < limit && strchr("0123456789.eE+-", *at)) {
        number[length++] = *at++;
        at += at + 1 < limit && *at == ',' && strspn(at + 1, digits) == 3;
    }

    double value = strtod(number, &end);
    value *= scale_of(at - strlen(end));
    *figure = isfinite(value) && !negative ? value : 0;
}

bool metric_read(const Metric *metric, Bytes output, double *figure, Buffer *rest, Error *error)
{
    Buffer line = {0};
    regex_t regex;

    if (!compile(metric, &regex, error))
        return false;
    for (size_t start = 0, end; start < output.size; start = end + 1) {
        regmatch_t match[2];

        /* A progress line ends in a carriage return. */
        for (end = start;
             end < output.size && output.data[end] != '\n' && output.data[end] != '\r';)
            end++;
        line.size = 0;
        buffer_add(&line, output.data + start, end - start);
        buffer_zeros(&line, 1);
        if (line.exhausted)
            break;

        const char *text = (const char *)line.data;
        if (regexec(&regex, text, COUNT_OF(match), match, 0) == 0) {
            if (match[1].rm_so >= 0)
                read_number(text + match[1].rm_so, text + match[1].rm_eo, figure);
            else
                read_number(text + match[0].rm_eo, text + strlen(text), figure);
        } else if (rest) {
            buffer_add(rest, output.data + start, end - start + (end < output.size));
        }
    }

    bool ok = !line.exhausted && !(rest && rest->exhausted);
    regfree(&regex);
    buffer_free(&line);
    return ok || FAIL_MEMORY(error);
}

void metric_explain_absence(const Metric *metric, const char *command, Error *error)
{
    error_set(error, ERROR_FAILED,
              "`%s` printed no figure above zero after `%s`; if the number comes first, put it in "
              "parentheses, as in '([0-9.]+) requests'",
              command, metric->pattern);
}
