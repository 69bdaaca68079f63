#include "workflow/tokens.h"

#include "base/escapes.h"
#include "base/table.h"
#include "base/text.h"
#include "timing/metric.h"

#include <ctype.h>
#include <stdlib.h>

enum { COARSE_DIGITS = 3, LONGEST_TEXT = 40, TOKEN_MARK = 256 };

/* A time may have been rounded up. */
static const double rounding_allowance = 2;

static uint8_t byte_at(Bytes line, size_t at)
{
    return at < line.size ? line.data[at] : 0;
}

static bool in_token(Bytes line, size_t at)
{
    uint8_t byte = byte_at(line, at);

    return isalnum(byte) || byte == '_' || (byte & 0x80 && !escape_at(line, at).size);
}

static bool starts_group(Bytes line, size_t at)
{
    return isdigit(byte_at(line, at)) && isdigit(byte_at(line, at + 1)) &&
           isdigit(byte_at(line, at + 2)) && !isdigit(byte_at(line, at + 3));
}

/* A line of values that commas separate has some comma that cannot be, or nothing else at all. */
Tokens tokens_over(Bytes line)
{
    bool has_more = false, may_group = true;

    for (size_t at = 0, digits = 0; at < line.size; at++) {
        uint8_t byte = line.data[at];

        if (byte == ',' && !isspace(byte_at(line, at + 1)))
            may_group &= digits && digits <= 3 && starts_group(line, at + 1);
        has_more |= !isdigit(byte) && !strchr(",\r\n", byte);
        digits = isdigit(byte) ? digits + 1 : 0;
    }
    return (Tokens){.line = line, .groups_digits = may_group && has_more};
}

uint64_t token_hash(Bytes text)
{
    uint64_t hash = text.size;

    for (size_t i = 0; i < text.size; i++)
        hash = table_mix(hash, text.data[i]);
    return table_mix(hash, 0);
}

/* The start of some bytes, in lower case. */
static const char *copy_text(Bytes bytes, char text[LONGEST_TEXT + 1])
{
    size_t size = bytes.size < LONGEST_TEXT ? bytes.size : LONGEST_TEXT;

    for (size_t i = 0; i < size; i++)
        text[i] = (char)tolower(bytes.data[i]);
    text[size] = '\0';
    return text;
}

/* As in 1.5, 06:42, 1,000 and 1e-9. */
static bool joins_digits(const Tokens *tokens, size_t at)
{
    uint8_t before = tokens->line.data[at - 1], byte = byte_at(tokens->line, at);

    if (!isdigit(byte_at(tokens->line, at + 1)))
        return false;
    if (byte == '-' || byte == '+')
        return tokens->numeric && tolower(before) == 'e' && isdigit(tokens->line.data[at - 2]);
    return isdigit(before) &&
           (byte == '.' || byte == ':' || (byte == ',' && tokens->groups_digits));
}

/* A unit belongs to its number, as a program may choose it to suit the size. */
static void take_unit(Tokens *tokens)
{
    Bytes line = tokens->line;
    char unit[LONGEST_TEXT + 1];
    size_t start = tokens->at + 1, end = start;

    if (byte_at(line, tokens->at) != ' ' || !isdigit(line.data[tokens->at - 1]))
        return;
    while (in_token(line, end))
        end++;
    copy_text((Bytes){line.data + start, end - start}, unit);
    if (metric_seconds_in(unit) > 0 || text_matches(unit, LIST("[kmgt]", "[kmgt]b", "[kmgt]ib")))
        tokens->at = end;
}

static void skip_between(Tokens *tokens)
{
    Bytes line = tokens->line;

    while (tokens->at < line.size && !in_token(line, tokens->at)) {
        size_t escape = escape_at(line, tokens->at).size;
        uint8_t byte = line.data[tokens->at];

        if (byte == '-' && isdigit(byte_at(line, tokens->at + 1)) &&
            !(tokens->at && in_token(line, tokens->at - 1)))
            return;
        if (!escape && !isspace(byte)) {
            tokens->layout = table_mix(tokens->layout, byte);
            tokens->shape = table_mix(tokens->shape, byte);
        }
        tokens->at += escape ? escape : 1;
    }
}

bool tokens_next(Tokens *tokens)
{
    Bytes line = tokens->line;

    skip_between(tokens);
    if (tokens->at == line.size)
        return false;

    size_t start = tokens->at;
    tokens->numeric = false;
    do
        tokens->numeric |= isdigit(line.data[tokens->at++]) != 0;
    while (in_token(line, tokens->at) || joins_digits(tokens, tokens->at));
    take_unit(tokens);
    tokens->token = (Bytes){line.data + start, tokens->at - start};
    tokens->count++;
    tokens->layout = table_mix(tokens->layout, TOKEN_MARK);
    tokens->shape =
        table_mix(tokens->shape, tokens->numeric ? TOKEN_MARK : token_hash(tokens->token));
    return true;
}

/* The zeros that start a number, or end its fraction, say nothing. */
bool token_is_coarse(Bytes token)
{
    size_t digits = 0, zeros = 0;
    bool in_fraction = false;

    for (size_t i = 0; i < token.size; i++) {
        in_fraction |= token.data[i] == '.';
        if (token.data[i] == '0' && (in_fraction || !digits)) {
            zeros += digits > 0;
        } else if (isdigit(token.data[i])) {
            digits += zeros + 1;
            zeros = 0;
        }
    }
    return digits <= COARSE_DIGITS && (isdigit(token.data[0]) || token.data[0] == '-');
}

static const char *word_before(const Tokens *tokens, char text[LONGEST_TEXT + 1])
{
    const uint8_t *end = tokens->token.data, *start;

    while (end > tokens->line.data && !isalnum(end[-1]))
        end--;
    for (start = end; start > tokens->line.data && isalpha(start[-1]);)
        start--;
    return copy_text((Bytes){start, (size_t)(end - start)}, text);
}

bool token_tells_time(const Tokens *tokens, double run_seconds)
{
    char text[LONGEST_TEXT + 1], before[LONGEST_TEXT + 1], *unit;
    double value = strtod(copy_text(tokens->token, text), &unit);

    /* A shell's `time` writes 0m0.12s, and GNU's 0.12user. */
    if (value == 0 && *unit == 'm' && isdigit(unit[1]))
        value = strtod(unit + 1, &unit);

    double seconds = metric_seconds_in(unit + (*unit == ' '));
    bool labelled = text_matches(*unit ? unit : word_before(tokens, before),
                                 LIST("time", "runtime", "cputime", "elapsed", "took", "cpu",
                                      "user", "sys", "system", "secs", "seconds"));
    if (seconds <= 0 && labelled && strchr(text, '.'))
        seconds = 1;
    return seconds > 0 && value >= 0 && value * seconds <= rounding_allowance * run_seconds;
}
