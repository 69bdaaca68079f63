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

/* Load tools choose the unit to suit the figure, so that 950us follows 1.02ms. */
static double scale_of(const char *unit)
{
    static const struct {
        const char *name;
        double scale;
    } times[] = {{"ns", 1e-9}, {"us", 1e-6}, {"\u00b5s", 1e-6}, {"\u03bcs", 1e-6}, {"ms", 1e-3}};
    static const char prefixes[] = "kKMG";
    static const double multiples[] = {1e3, 1e3, 1e6, 1e9};

    unit += *unit == ' ';
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (text_starts_with(unit, times[i].name))
            return times[i].scale;

    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    if (!prefix || (isalpha((unsigned char)unit[1]) && !strchr("Bbi", unit[1])))
        return 1;
    return multiples[prefix - prefixes];
}

/* The first number in the text, or 0. */
static double read_number(const char *text)
{
    const char *at = text + strcspn(text, digits);
    char number[LONGEST_NUMBER + 1] = "", *end;
    size_t length = 0;

    at -= at > text && at[-1] == '.' && (at == text + 1 || at[-2] != '.');
    if (at > text && at[-1] == '-' && (at == text + 1 || at[-2] == ' '))
        return 0;
    while (length < LONGEST_NUMBER && *at && strchr("0123456789.eE+-", *at)) {
        number[length++] = *at++;
        at += *at == ',' && strspn(at + 1, digits) == 3;
    }

    double value = strtod(number, &end);
    value *= scale_of(at - strlen(end));
    return isfinite(value) ? value : 0;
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
            double found =
                read_number(text + (match[1].rm_so >= 0 ? match[1].rm_so : match[0].rm_eo));

            *figure = found > 0 ? found : *figure;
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
