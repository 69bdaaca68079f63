/* Learning and comparing share one walk. It lists the changes: what would have to be left out for
 * the two texts to agree. Of the ways to align their lines, the one that loses least is taken. */
#include "workflow/transcript.h"

#include "workflow/tokens.h"

enum { TOKEN_VARIES = 1, SPACING_VARIES = 2, LINE_VARIES = 4 };

/* How many tokens must vary before one like them is taken to be steady by chance: in lines of one
 * shape, and in shuffled lines that share only their layout. */
enum { KIN_BY_SHAPE = 3, KIN_BY_LAYOUT = 8 };

/* Once this many shapes of a family come and go, all of them may: their words vary too. */
enum { SHAPES_OF_LOOSE_FAMILY = 2 };

/* This keeps the time in step with the size. What is left over is learned from the next run. */
enum { MOST_LOOSENINGS = 8 };

typedef enum {
    CHANGE_TOKEN,
    CHANGE_SPACING,
    CHANGE_LINE,
    CHANGE_COUNT, /* a line has no partner */
    CHANGE_ORDER,
    CHANGE_COLUMN, /* a token in a line that comes and goes */
} ChangeKind;

typedef struct {
    ChangeKind kind;
    const OutputLine *wanted, *found; /* either may be NULL */
    size_t offset, column;            /* of a token, in the reference and in its line */
    bool coarse, tells_time;
    uint64_t shift; /* of a hash; these add up to 0 if things have only changed places */
} Change;

typedef struct {
    Transcript *transcript;
    Arena arena;
    OutputLines other;
    double run_seconds;
    bool learning;
    Buffer changes;
    size_t loss, least_loss; /* in tokens: of this alignment, and of the best so far */
} Walk;

bool transcript_fits(Bytes text)
{
    return text.size <= TRANSCRIPT_MOST_BYTES && output_count_lines(text) <= TRANSCRIPT_MOST_LINES;
}

bool transcript_open(Arena *arena, Bytes text, Transcript *transcript, Error *error)
{
    *transcript =
        (Transcript){.arena = arena, .text = text, .marks = arena_alloc(arena, text.size, 1)};
    return output_split(arena, text, &transcript->lines, error);
}

static size_t offset_of(const Transcript *transcript, Bytes part)
{
    return (size_t)(part.data - transcript->text.data);
}

static bool has_mark(const Transcript *transcript, Bytes part, uint8_t mark)
{
    return transcript->marks[offset_of(transcript, part)] & mark;
}

static void mark_token(Transcript *transcript, const OutputLine *line, size_t offset)
{
    transcript->marks[offset] |= TOKEN_VARIES;
    transcript->marks[offset_of(transcript, line->text)] |= SPACING_VARIES;
}

void transcript_leave_out(Transcript *transcript, const size_t *offsets, size_t count)
{
    for (size_t i = 0, done = 0; i < transcript->lines.count && done < count; i++) {
        const OutputLine *line = &transcript->lines.items[i];

        for (Tokens tokens = tokens_over(line->text); tokens_next(&tokens);) {
            size_t start = offset_of(transcript, tokens.token);

            for (; done < count && offsets[done] < start + tokens.token.size; done++)
                mark_token(transcript, line, start);
        }
    }
}

static void add_change(Walk *walk, Change change, size_t loss)
{
    buffer_add(&walk->changes, &change, sizeof change);
    walk->loss += loss;
}

static size_t size_in_tokens(const OutputLine *line)
{
    Tokens tokens = tokens_over(line->text);

    while (tokens_next(&tokens))
        continue;
    return tokens.count + 1;
}

static Change change_of_token(const Walk *walk, const Tokens *old, const Tokens *new)
{
    bool coarse = token_is_coarse(old->token) && new->numeric;

    return (Change){.column = old->count,
                    .shift = token_hash(new->token) - token_hash(old->token),
                    .coarse = coarse,
                    .tells_time = coarse && !walk->learning &&
                                  token_tells_time(old, walk->run_seconds) &&
                                  token_tells_time(new, walk->run_seconds)};
}

static void compare_lines(Walk *walk, const OutputLine *wanted, const OutputLine *found)
{
    const Transcript *transcript = walk->transcript;
    size_t size_before = walk->changes.size, loss_before = walk->loss;

    if (has_mark(transcript, wanted->text, LINE_VARIES) ||
        !bytes_compare(wanted->text, found->text))
        return;

    Tokens old = tokens_over(wanted->text), new = tokens_over(found->text);
    for (bool more = true; more;) {
        more = tokens_next(&old);
        more = tokens_next(&new) && more;
        if (!more || has_mark(transcript, old.token, TOKEN_VARIES) ||
            !bytes_compare(old.token, new.token))
            continue;

        Change change = change_of_token(walk, &old, &new);
        change.kind = CHANGE_TOKEN;
        change.wanted = wanted;
        change.found = found;
        change.offset = offset_of(transcript, old.token);
        add_change(walk, change, 1);
    }
    if (old.layout != new.layout) {
        walk->changes.size = size_before;
        walk->loss = loss_before;
        add_change(walk,
                   (Change){.kind = CHANGE_LINE,
                            wanted,
                            found,
                            .shift = token_hash(found->text) - token_hash(wanted->text)},
                   size_in_tokens(wanted));
    } else if (walk->loss == loss_before && !has_mark(transcript, wanted->text, SPACING_VARIES)) {
        add_change(walk, (Change){.kind = CHANGE_SPACING, wanted, found}, 1);
    }
}

static void list_changes(Walk *walk)
{
    const Transcript *transcript = walk->transcript;
    bool any_order = transcript->any_order;
    size_t last = 0;

    for (size_t i = 0; i < transcript->lines.count && walk->loss < walk->least_loss; i++) {
        const OutputLine *line = &transcript->lines.items[i];
        bool steady = !line->apart && !has_mark(transcript, line->text, LINE_VARIES);

        if (steady && !line->partner)
            add_change(walk, (Change){.kind = CHANGE_COUNT, line}, size_in_tokens(line));
        if (!steady || !line->partner)
            continue;
        compare_lines(walk, line, &walk->other.items[line->partner - 1]);
        if (line->partner < last && !any_order) {
            add_change(walk, (Change){.kind = CHANGE_ORDER}, 1);
            any_order = true;
        }
        last = line->partner;
    }
    for (size_t i = 0; i < walk->other.count && walk->loss < walk->least_loss; i++) {
        const OutputLine *line = &walk->other.items[i];

        if (!line->apart && !line->partner)
            add_change(walk, (Change){.kind = CHANGE_COUNT, .found = line}, size_in_tokens(line));
    }
}

/* Counts, up to `most`. */
static size_t count_key(const Table *table, uint64_t key, size_t most)
{
    size_t count = 0;

    for (size_t probe = 0, index; count < most && table_next(table, key, &probe, &index);)
        count++;
    return count;
}

static bool is_loose(const Transcript *transcript, const OutputLine *line)
{
    for (size_t i = 0; i < COUNT_OF(line->families); i++)
        if (count_key(&transcript->loose_families, line->families[i], SHAPES_OF_LOOSE_FAMILY) ==
            SHAPES_OF_LOOSE_FAMILY)
            return true;
    return table_has(&transcript->loose_shapes, line->shape);
}

/* Returns how many lines are not apart. */
static size_t set_loose_lines_apart(const Transcript *transcript, OutputLines *lines)
{
    size_t others = 0;

    if (!transcript->loose_shapes.count)
        return lines->count;
    output_describe(lines);
    for (size_t i = 0; i < lines->count; i++) {
        lines->items[i].apart = is_loose(transcript, &lines->items[i]);
        others += !lines->items[i].apart;
    }
    return others;
}

static bool find_fewest_changes(Walk *walk, Error *error)
{
    OutputLines *sides[] = {&walk->transcript->lines, &walk->other};
    bool ok = true, same_count = set_loose_lines_apart(walk->transcript, sides[0]) ==
                                 set_loose_lines_apart(walk->transcript, sides[1]);
    Buffer best = {0};

    walk->least_loss = SIZE_MAX;
    for (int tried = 0; ok && walk->least_loss && tried < ALIGNMENTS; tried++) {
        /* The likeliest comes first. */
        Alignment alignment = walk->transcript->any_order ? ALIGNMENTS - 1 - tried : tried;

        if (alignment == ALIGN_BY_PLACE && !same_count)
            continue;
        walk->changes.size = walk->loss = 0;
        ok = output_align(sides, alignment, error);
        if (ok)
            list_changes(walk);
        ok = ok && (!walk->changes.exhausted || FAIL_MEMORY(error));
        if (walk->loss < walk->least_loss) {
            Buffer worse = best;

            best = walk->changes;
            walk->changes = worse;
            walk->least_loss = walk->loss;
        }
    }
    buffer_free(&walk->changes);
    walk->changes = best;
    return ok;
}

static LooseColumn *find_column(const Transcript *transcript, const OutputLine *line, size_t column)
{
    size_t index;

    return table_find(&transcript->loose_places, table_mix(line->shape, column), &index)
               ? &transcript->loose_columns.items[index]
               : NULL;
}

/* In lines that come and go, a token is steady if all of them have the same. */
static void compare_loose_line(Walk *walk, const OutputLine *line)
{
    Transcript *transcript = walk->transcript;

    for (Tokens tokens = tokens_over(line->text); tokens_next(&tokens);) {
        LooseColumn *column = find_column(transcript, line, tokens.count);
        uint64_t value = token_hash(tokens.token);
        LooseColumn *added = !column && walk->learning
                                 ? ARRAY_ADD(transcript->arena, &transcript->loose_columns)
                                 : NULL;

        if (added) {
            added->value = value;
            table_add(transcript->arena, &transcript->loose_places,
                      table_mix(line->shape, tokens.count), transcript->loose_columns.count - 1);
        }
        if (!column || column->varies || column->value == value)
            continue;

        Change change = change_of_token(walk, &tokens, &tokens);
        change.kind = CHANGE_COLUMN;
        change.found = line;
        add_change(walk, change, 1);
    }
}

static void compare_loose_lines(Walk *walk, const OutputLines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].apart)
            compare_loose_line(walk, &lines->items[i]);
}

static void accept_changes(Walk *walk)
{
    Transcript *transcript = walk->transcript;

    for (size_t i = 0; i < BUFFER_COUNT(&walk->changes, Change); i++) {
        const Change *change = &BUFFER_ITEMS(&walk->changes, Change)[i];

        if (change->kind == CHANGE_TOKEN)
            mark_token(transcript, change->wanted, change->offset);
        else if (change->kind == CHANGE_SPACING || change->kind == CHANGE_LINE)
            transcript->marks[offset_of(transcript, change->wanted->text)] |=
                change->kind == CHANGE_LINE ? LINE_VARIES : SPACING_VARIES;
        else if (change->kind == CHANGE_ORDER)
            transcript->any_order = true;
        else if (change->kind == CHANGE_COLUMN)
            find_column(transcript, change->found, change->column)->varies = true;
    }
}

/* Takes the lines that have no partner to come and go. Returns whether there were any. */
static bool loosen_shapes(Walk *walk)
{
    Transcript *transcript = walk->transcript;
    size_t before = transcript->loose_shapes.count;

    for (size_t i = 0; i < BUFFER_COUNT(&walk->changes, Change); i++) {
        const Change *change = &BUFFER_ITEMS(&walk->changes, Change)[i];
        const OutputLine *line = change->wanted ? change->wanted : change->found;

        if (change->kind != CHANGE_COUNT || is_loose(transcript, line))
            continue;
        table_add(transcript->arena, &transcript->loose_shapes, line->shape, 0);
        for (size_t j = 0; j < COUNT_OF(line->families); j++)
            table_add(transcript->arena, &transcript->loose_families, line->families[j], 0);
    }
    return transcript->loose_shapes.count > before;
}

/* A token that was left out stays so when its line turns out to come and go. */
static void carry_marks_to_columns(Transcript *transcript)
{
    for (size_t i = 0; i < transcript->lines.count; i++) {
        const OutputLine *line = &transcript->lines.items[i];

        for (Tokens tokens = tokens_over(line->text); line->apart && tokens_next(&tokens);) {
            LooseColumn *column = find_column(transcript, line, tokens.count);

            if (column && has_mark(transcript, tokens.token, TOKEN_VARIES))
                column->varies = true;
        }
    }
}

static bool finish(Walk *walk, bool ok, Error *error)
{
    ok = ok && (!walk->changes.exhausted || FAIL_MEMORY(error)) &&
         arena_check(&walk->arena, error) && arena_check(walk->transcript->arena, error);
    buffer_free(&walk->changes);
    arena_free(&walk->arena);
    return ok;
}

bool transcript_learn(Transcript *transcript, Bytes again, Error *error)
{
    Walk walk = {.transcript = transcript, .learning = true};
    bool ok =
        output_split(&walk.arena, again, &walk.other, error) && find_fewest_changes(&walk, error);
    bool loosened = false;

    /* Without those lines, the others may pair another way. */
    for (int round = 0; ok && round < MOST_LOOSENINGS && loosen_shapes(&walk); round++) {
        ok = find_fewest_changes(&walk, error);
        loosened = true;
    }

    if (loosened) {
        compare_loose_lines(&walk, &transcript->lines);
        carry_marks_to_columns(transcript);
    }
    if (ok) {
        compare_loose_lines(&walk, &walk.other);
        transcript->lessons += loosened || walk.changes.size;
        accept_changes(&walk);
    }
    return finish(&walk, ok, error);
}

static void add_kin(Arena *arena, Table *kin, uint64_t key)
{
    if (count_key(kin, key, KIN_BY_LAYOUT) < KIN_BY_LAYOUT)
        table_add(arena, kin, key, 0);
}

/* Notes the places of the tokens that vary and could have been steady by chance. */
static void gather_kin(Walk *walk, Table *by_shape, Table *by_layout)
{
    Transcript *transcript = walk->transcript;

    output_describe(&transcript->lines);
    for (size_t i = 0; i < transcript->lines.count; i++) {
        const OutputLine *line = &transcript->lines.items[i];

        if (!has_mark(transcript, line->text, SPACING_VARIES))
            continue;
        for (Tokens tokens = tokens_over(line->text); tokens_next(&tokens);) {
            if (!has_mark(transcript, tokens.token, TOKEN_VARIES) || !token_is_coarse(tokens.token))
                continue;
            add_kin(&walk->arena, by_shape, table_mix(line->shape, tokens.count));
            if (transcript->any_order)
                add_kin(&walk->arena, by_layout, table_mix(line->layout, tokens.count));
        }
    }
}

/* The first change that no measurement explains, or NULL. */
static const Change *list_places(Walk *walk, Arena *arena, Departure *departure)
{
    Table by_shape = {0}, by_layout = {0};
    const Change *first = NULL;
    uint64_t shift = 0;
    bool moved = false, other_change = false;

    gather_kin(walk, &by_shape, &by_layout);
    for (size_t i = 0; i < BUFFER_COUNT(&walk->changes, Change); i++) {
        const Change *change = &BUFFER_ITEMS(&walk->changes, Change)[i];
        const OutputLine *line = change->wanted;
        bool has_kin = line && change->coarse &&
                       (count_key(&by_shape, table_mix(line->shape, change->column),
                                  KIN_BY_SHAPE) == KIN_BY_SHAPE ||
                        count_key(&by_layout, table_mix(line->layout, change->column),
                                  KIN_BY_LAYOUT) == KIN_BY_LAYOUT);
        uint64_t *place =
            change->tells_time || has_kin ? NULL : ARRAY_ADD(arena, &departure->places);

        if (!place)
            continue;
        *place = line ? table_mix(offset_of(walk->transcript, line->text), change->column)
                 : change->found ? table_mix(change->found->shape, change->column)
                                 : UINT64_MAX;
        if (!first || first->kind == CHANGE_ORDER)
            first = change;
        shift += change->shift;
        moved |= change->shift || change->kind == CHANGE_ORDER;
        other_change |= change->kind == CHANGE_COUNT || change->kind == CHANGE_COLUMN;
    }
    departure->reordered = moved && !shift && !other_change;
    return first;
}

static void judge_changes(Walk *walk, Arena *arena, Departure *departure)
{
    const Change *first = list_places(walk, arena, departure);

    if (!first) {
        departure->excused = BUFFER_ITEMS(&walk->changes, Change)->found->text;
        accept_changes(walk);
        return;
    }

    if (first->found)
        departure->found = first->found->text;
    if (first->wanted) {
        departure->wanted = first->wanted->text;
        departure->line = (size_t)(first->wanted - walk->transcript->lines.items) + 1;
    }
}

bool transcript_compare(Transcript *transcript, Bytes other, double run_seconds, Arena *arena,
                        Departure *departure, Error *error)
{
    Walk walk = {.transcript = transcript, .run_seconds = run_seconds};
    bool ok =
        output_split(&walk.arena, other, &walk.other, error) && find_fewest_changes(&walk, error);

    *departure = (Departure){0};
    if (ok)
        compare_loose_lines(&walk, &walk.other);
    if (ok && walk.changes.size)
        judge_changes(&walk, arena, departure);
    return finish(&walk, ok, error) && arena_check(arena, error);
}

Steadiness transcript_steadiness(Transcript *transcript)
{
    Steadiness steadiness = {.has_loose_lines = transcript->loose_shapes.count,
                             .lines = transcript->lines.count,
                             .any_order = transcript->any_order,
                             .whole = !transcript->any_order && !transcript->loose_shapes.count};

    for (size_t i = 0; i < transcript->lines.count; i++) {
        const OutputLine *line = &transcript->lines.items[i];
        size_t varying = 0, steady_numbers = 0;
        Tokens tokens = tokens_over(line->text);

        while (tokens_next(&tokens)) {
            const LooseColumn *column =
                line->apart ? find_column(transcript, line, tokens.count) : NULL;
            bool varies =
                column ? column->varies : has_mark(transcript, tokens.token, TOKEN_VARIES);

            varying += varies;
            steady_numbers += !varies && tokens.numeric;
        }
        steadiness.whole &= !has_mark(transcript, line->text, SPACING_VARIES | LINE_VARIES);
        if (has_mark(transcript, line->text, LINE_VARIES) || (line->apart && !steady_numbers)) {
            steadiness.lines_left_out++;
            continue;
        }
        steadiness.tokens_left_out += varying;
        steadiness.has_substance |= steady_numbers || (!varying && tokens.layout);
    }
    return steadiness;
}
