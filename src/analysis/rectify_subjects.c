/* Which function of the prior, and of the map, goes with which of the sample. */
#include "analysis/rectify_shared.h"

#include "analysis/map_index.h"
#include "analysis/pairing.h"
#include "analysis/respell.h"
#include "analysis/symbols.h"

/* Of the smaller profile's functions. Unrelated programs still share libraries' inline ones. */
static const double least_shared = 0.25;

static bool is_main(const Function *function)
{
    return text_equal(function->name, "main") || function->id == gcc_public_id("main");
}

static const char *describe(Arena *arena, const Profile *profile)
{
    const Function *hottest = NULL;

    for (size_t i = 0; i < profile->functions.count; i++)
        if (!hottest || function_weight(&profile->functions.items[i]) > function_weight(hottest))
            hottest = &profile->functions.items[i];
    if (!hottest)
        return "no functions";
    return arena_format(
        arena, "%zu function%s, mostly %s", profile->functions.count,
        plural(profile->functions.count),
        brief_name(arena, readable_name(arena, function_label(arena, profile, hottest))));
}

static bool share_a_binary(const Profile *a, const Profile *b)
{
    for (size_t i = 0; i < a->binary_ids.count; i++)
        for (size_t j = 0; j < b->binary_ids.count; j++)
            if (bytes_compare(a->binary_ids.items[i], b->binary_ids.items[j]) == 0)
                return true;
    return false;
}

/* Every program has a main, so it counts only where there is nothing else. */
static bool are_related(const Profile *const profiles[2], const Pairing *pairing)
{
    size_t others[2] = {0}, paired = 0, paired_others = 0, changed = pairing->changed;
    bool has_main[2] = {false};

    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < profiles[side]->functions.count; i++) {
            bool main = is_main(&profiles[side]->functions.items[i]);
            bool counts = !side && pairing->partners[side][i] != NO_FUNCTION;

            has_main[side] |= main;
            others[side] += !main;
            paired += counts;
            paired_others += counts && !main;
        }
    }
    changed -= changed && has_main[0] && has_main[1] && paired == paired_others;

    size_t fewer = others[0] < others[1] ? others[0] : others[1];
    return !profiles[0]->functions.count || share_a_binary(profiles[0], profiles[1]) ||
           (paired && (double)(paired_others + changed) >= least_shared * (double)fewer);
}

static bool check_kinds(const Rectifier *rectifier, const RectifyRequest *request, Error *error)
{
    const Profile *sample = rectifier->sample, *prior = rectifier->prior;

    if (!profile_compatible(prior, request->prior_name, sample, request->sample_name, error))
        return false;
    if (prior->traits & TRAIT_BYTE_COVERAGE)
        error_set(error, ERROR_MISMATCH,
                  "%s and %s hold coverage bytes, and rectifying needs counts",
                  request->sample_name, request->prior_name);
    else if (!profile_weight(prior))
        error_set(error, ERROR_MISMATCH,
                  "%s holds no counts; train with `hone build --instrument` and `hone run`",
                  request->prior_name);
    else
        return true;
    return false;
}

/* Static functions that only the prior has must be named as the sample's neighbours are. */
static bool respell_prior(Rectifier *rectifier, const Pairing *pairing, Error *error)
{
    Arena *arena = &rectifier->arena;
    LlvmRenaming renaming = {0};

    for (size_t i = 0; i < rectifier->sample->functions.count; i++) {
        const Function *function = &rectifier->sample->functions.items[i];
        size_t partner = pairing->partners[0][i];

        if (partner == NO_FUNCTION || rectifier->prior->functions.items[partner].id == function->id)
            continue;

        const char *from = llvm_name_path(arena, rectifier->prior->functions.items[partner].name);
        const char *to = llvm_name_path(arena, function->name);
        if (!from || !to)
            continue;
        if (!renaming.separator) {
            renaming.others = respelling_between(arena, from, to);
            renaming.separator = function->name[strlen(to)];
        }
        if (!text_equal(respelling_apply(arena, renaming.others, from), to) &&
            !words_contain(&renaming.old_paths, from)) {
            words_add(arena, &renaming.old_paths, from);
            words_add(arena, &renaming.new_paths, to);
        }
    }
    if (!renaming.separator)
        return true;
    if (!arena_check(arena, error) ||
        !llvm_rename(rectifier->prior, &renaming, &rectifier->respelled, error))
        return false;
    rectifier->prior = &rectifier->respelled;
    return true;
}

static bool pair(Rectifier *rectifier, Pairing *pairing, Error *error)
{
    return pair_functions(&rectifier->arena,
                          (const Profile *const[]){rectifier->sample, rectifier->prior}, pairing) ||
           FAIL_MEMORY(error);
}

/* For each of the prior's objects, its place in the sample if that lacked it, or NO_FUNCTION. */
static bool adopt_units(Rectifier *rectifier, const Pairing *pairing, size_t *places, Error *error)
{
    const Profile *prior = rectifier->prior;

    for (size_t i = 0; i < prior->functions.count; i++)
        if (prior->units.count && pairing->partners[1][i] != NO_FUNCTION)
            places[prior->functions.items[i].unit] = NO_FUNCTION;
    for (size_t i = 0; i < prior->units.count; i++) {
        if (profile_find_unit(rectifier->sample, prior->units.items[i].name, &(size_t){0}))
            places[i] = NO_FUNCTION;
        else if (places[i] != NO_FUNCTION &&
                 !profile_add_unit(rectifier->sample, &prior->units.items[i], &places[i], error))
            return false;
    }
    return true;
}

static bool add_blank(Profile *sample, Arena *scratch, const Function *model, size_t unit,
                      Error *error)
{
    Function blank = *model;

    blank.unit = unit;
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        blank.counters[kind].items =
            arena_alloc(scratch, blank.counters[kind].count, sizeof(uint64_t));
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        blank.sites[kind].items = arena_alloc(scratch, blank.sites[kind].count, sizeof(ValueSite));
    return arena_check(scratch, error) && profile_add_function(sample, &blank, error);
}

/* A function that the sample has in another version is out of date. */
static bool adopt_functions(Rectifier *rectifier, const Pairing *pairing, size_t *partners,
                            Error *error)
{
    const Profile *prior = rectifier->prior;
    Profile *sample = rectifier->sample;
    size_t *places = arena_alloc(&rectifier->arena, prior->units.count + 1, sizeof *places);
    size_t own = sample->functions.count;

    if (!places)
        return FAIL_MEMORY(error);
    if (!adopt_units(rectifier, pairing, places, error))
        return false;
    for (size_t i = 0; i < prior->functions.count; i++) {
        const Function *function = &prior->functions.items[i];
        size_t unit = places[function->unit], next = sample->functions.count;

        if (pairing->partners[1][i] != NO_FUNCTION || unit == NO_FUNCTION)
            continue;

        const Function *version = profile_next_version(sample, unit, function->id, &(size_t){0});
        if ((version && (size_t)(version - sample->functions.items) < own) ||
            (prior->kind != PROFILE_GCC && !function_weight(function) &&
             !function_is_marked(function)))
            continue;
        if (!(function_is_marked(function)
                  ? profile_add_function(sample, function, error)
                  : add_blank(sample, &rectifier->arena, function, unit, error)))
            return false;
        partners[next] = i;
    }
    for (size_t i = 0; i < prior->symbols.count; i++)
        profile_add_symbol(sample, prior->symbols.items[i]);
    sample->traits |= prior->traits & TRAIT_CONTEXT_SENSITIVE;
    return true;
}

static void add_subject(Rectifier *rectifier, const MapIndex *maps, size_t index, size_t partner)
{
    Function *function = &rectifier->sample->functions.items[index];
    const Function *prior =
        partner == NO_FUNCTION ? NULL : &rectifier->prior->functions.items[partner];
    Subject subject = {.sample = function, .weight = (double)function_weight(function)};

    if (prior && prior->id != function->id)
        table_add_once(&rectifier->arena, &rectifier->sample_ids, prior->id, index);
    if (prior && function_weight(prior)) {
        subject.prior = prior;
        subject.prior_weight = (double)function_weight(prior);
    }
    if (function_is_marked(function) || (!subject.prior && subject.weight == 0))
        return;
    subject.mapped = map_index_find(maps, rectifier->sample, function);
    if (!subject.mapped && prior)
        subject.mapped = map_index_find(maps, rectifier->prior, prior);
    rectifier->weight += subject.weight;
    rectifier->prior_weight += subject.prior_weight;

    Subject *added = ARRAY_ADD(&rectifier->arena, &rectifier->subjects);
    if (added)
        *added = subject;
}

bool rectify_find_subjects(Rectifier *rectifier, const RectifyRequest *request, Error *error)
{
    Arena *arena = &rectifier->arena;
    Profile *sample = rectifier->sample;
    const Profile *given = rectifier->prior;
    Pairing pairing;
    MapIndex maps;

    if (!check_kinds(rectifier, request, error) || !pair(rectifier, &pairing, error))
        return false;
    if (!are_related((const Profile *const[]){sample, given}, &pairing)) {
        error_set(error, ERROR_MISMATCH,
                  "%s (%s) and %s (%s) are profiles of different programs, or of very different "
                  "builds: hardly a function is the same in both; train this build with `hone "
                  "build --instrument` and `hone run`",
                  request->sample_name, describe(arena, sample), request->prior_name,
                  describe(arena, given));
        return false;
    }
    if (given->kind != PROFILE_GCC &&
        !(respell_prior(rectifier, &pairing, error) &&
          (rectifier->prior == given || pair(rectifier, &pairing, error))))
        return false;
    if (sample->kind == PROFILE_EMPTY) {
        sample->kind = given->kind;
        sample->traits = given->traits & TRAITS_OF_MEANING;
    }

    size_t *partners = arena_alloc(
        arena, sample->functions.count + rectifier->prior->functions.count, sizeof *partners);
    if (!partners || !map_index_make(arena, request->map, &maps))
        return FAIL_MEMORY(error);
    memcpy(partners, pairing.partners[0], sample->functions.count * sizeof *partners);
    rectifier->result->outdated = pairing.changed;
    if (!adopt_functions(rectifier, &pairing, partners, error))
        return false;
    for (size_t i = 0; i < sample->functions.count; i++)
        add_subject(rectifier, &maps, i, partners[i]);
    return arena_check(arena, error);
}
