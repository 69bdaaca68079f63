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

Tokens tokens_over(Bytes line)
{
    Tokens tokens = {.line = line, .groups_digits = true};

    for (size_t at = 0; at + 1 < line.size; at++)
        if (line.data[at] == ',' && !isspace(line.data[at + 1]) && !starts_group(line, at + 1))
            tokens.groups_digits = false;
    return tokens;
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

bool token_tells_speed(const Tokens *tokens, double run_seconds)
{
    char text[LONGEST_TEXT + 1], before[LONGEST_TEXT + 1], after[LONGEST_TEXT + 1], *unit;
    Bytes line = tokens->line;
    size_t start = (size_t)(tokens->token.data - line.data);
    size_t label = start < LONGEST_TEXT ? start : LONGEST_TEXT;
    double value = strtod(copy_text(tokens->token, text), &unit);

    copy_text((Bytes){line.data + start - label, label}, before);
    copy_text((Bytes){line.data + tokens->at, line.size - tokens->at}, after);

    const char *rest = after + strspn(after, " ");
    rest += strspn(rest, "abcdefghijklmnopqrstuvwxyz");
    if (text_matches(rest, LIST("/s", "/s[!a-z]*", "/sec*", " per sec*")) ||
        text_starts_with(after, " per sec"))
        return true;

    /* A shell's `time` writes 0m0.12s, and GNU's 0.12user. */
    if (value == 0 && *unit == 'm' && isdigit(unit[1]))
        value = strtod(unit + 1, &unit);

    double seconds = metric_seconds_in(unit + (*unit == ' '));
    bool labelled =
        text_matches(*unit ? unit : before, LIST("*time*", "*elapsed*", "*took*", "*cpu*", "*user*",
                                                 "*sys*", "*real*", "*sec*"));
    if (seconds <= 0 && labelled && strchr(text, '.'))
        seconds = 1;
    return seconds > 0 && value >= 0 && value * seconds <= rounding_allowance * run_seconds;
}
