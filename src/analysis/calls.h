/* A profile's indirect calls, site by site and message by message. docs/calls.md has the terms. */
#ifndef HONE_ANALYSIS_CALLS_H
#define HONE_ANALYSIS_CALLS_H

#include "analysis/map_index.h"

#define NO_MESSAGE SIZE_MAX

/* The commonest first. Each that has no name is an item of its own, with the value 0. */
typedef struct {
    ValueCount *items;
    size_t count;
    uint64_t total;
} Receivers;

/* `classes` are empty where they are not known. */
typedef struct {
    Receivers targets, classes;
} Sends;

typedef struct {
    const Function *function;
    size_t index;
    const char *file; /* may be NULL */
    uint32_t line;    /* may be 0 */
    size_t message;
    uint64_t keys[2]; /* as abi/calls.h has them */
    Sends sends;
    uint64_t lost; /* to full slots */
    bool unsettled;
} CallSite;

typedef struct {
    const char *text;
    uint64_t key;
    size_t sites;
    Sends sends;
    uint64_t caught;    /* at its sites, by a test for its first receiver */
    uint64_t unsettled; /* sends at such sites */
} Message;

/* A zeroed Calls is empty. It points into the profile and the map. */
typedef struct {
    Arena arena;
    const Profile *profile;
    const ProgramMap *map;
    size_t idle_sites;
    size_t full_sites; /* whose loss cannot be told without a map */
    uint64_t sends, lost;
    ARRAY(CallSite) sites; /* those that ran, the hottest first */
    ARRAY(Message) messages;
    Table message_index;
} Calls;

/* `map` may be NULL. */
bool calls_read(const Profile *profile, const ProgramMap *map, Calls *calls, Error *error);
/* By class where that is known. */
const Receivers *receivers_of(const Sends *sends);
uint64_t receivers_count_of(const Receivers *receivers, uint64_t id);

enum { HIGHEST_DEGREE = 20, CURVE_POINTS = 20 };

/* Shares are of all sends, the lost ones included. */
typedef struct {
    double most_common, monomorphic, by_class, unnamed, lost;
    /* The last has all higher ones too. */
    struct Degree {
        size_t sites;
        double share, shape[HIGHEST_DEGREE];
    } degrees[HIGHEST_DEGREE];
    /* With the most effective tests first, at each twentieth of the sends. */
    struct CurvePoint {
        size_t tests;
        double caught;
    } curve[CURVE_POINTS];
    size_t curve_points, possible_tests;
    double caught_by_one_per_site;
    /* Over the sends that have a message. */
    double with_message, caught_by_message, caught_by_site;
} CallShapes;

bool calls_measure(const Calls *calls, CallShapes *shapes, Error *error);

#endif
