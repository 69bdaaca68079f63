/* Choosing the class tests. Compilers insert one for each common target of a hot site, so Hone
 * steers them by what it leaves in the profile. */
#ifndef HONE_ANALYSIS_PREDICTION_H
#define HONE_ANALYSIS_PREDICTION_H

#include "analysis/calls.h"

typedef enum { PREDICT_ALL, PREDICT_SITES, PREDICT_MESSAGES, PREDICT_NONE } PredictionMode;

typedef struct {
    PredictionMode mode;
    double budget;        /* a share of the program; 0 for the usual one */
    const Calls *foreign; /* another program's, for the messages that this one lacks; may be NULL */
} PredictionRequest;

typedef enum { BET_PLACED, BET_UNSETTLED, BET_OVER_BUDGET, BET_FLAT, BET_UNNAMED, BET_OFF } Bet;

/* A zeroed Prediction is empty. */
typedef struct {
    Calls calls;
    Bet *bets; /* on each site's first target */
    size_t *tests;
    size_t test_count;
    double budget;
    Profile messages; /* records, as abi/calls.h names them */
    ARRAY(struct Withheld {
        ValueSite *site;
        ValueSite other;
    })
    withheld;
} Prediction;

bool prediction_plan(const Profile *profile, const ProgramMap *map,
                     const PredictionRequest *request, Prediction *prediction, Error *error);
/* Takes out of the profile the targets that get no test. Doing it again puts them back. */
void prediction_toggle(Prediction *prediction);
void prediction_free(Prediction *prediction);

enum { MOST_TESTS = 3 };

/* How many of these a compiler would test for. */
size_t count_useful_tests(const Receivers *targets);
/* Adds a record for each message that is skewed enough, and has none yet. */
bool predict_messages(const Calls *calls, Profile *records, Error *error);

#endif
