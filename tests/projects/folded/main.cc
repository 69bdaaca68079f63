/* Code that compilers inline, fold and lead around before they count it. With an argument it also
 * throws, and ends by a call of exit() from within its loop. */
#include "shared.h"

#include <string>

volatile int sink;
int table[64];

static bool is_wanted(int round)
{
    if (round % 3 == 0)
        return false;
    sink = round;
    return true;
}

static void add_to(int *slot, int amount)
{
    if (amount > 900)
        sink = amount;
    *slot += amount;
}

__attribute__((noinline)) int folds(int round)
{
    int most = table[round % 64];
    int late = round * 7;

    if (most < round)
        most = round;
    if (round % 10 == 0)
        sink = late;
    if ((round > 100 && round < 300) || most == 700)
        sink = 1;
    return most;
}

__attribute__((noinline)) int *bypasses(int *found, int round)
{
    int *chosen;

    if (found == nullptr) {
        chosen = round % 5 ? nullptr : &table[sink & 63];
    } else {
        sink = *found;
        chosen = found;
    }
    if (chosen == nullptr) {
        sink = 2;
        return table;
    }
    sink = 3;
    return chosen;
}

__attribute__((noinline)) size_t unwinds(int round, bool leaves)
{
    std::string name(round % 40, 'x');

    may_throw(leaves ? round : 0);
    name += "y";
    return name.size();
}

__attribute__((noinline)) void passes_on(int round)
{
    sink = 4;
    may_exit(round);
    if (round % 2)
        sink = 5;
}

int main(int argc, char **)
{
    sink = 6;
    for (int round = 0; round < 1000; round++) {
        if (is_wanted(round))
            add_to(&table[1], round);
        add_to(&table[2], 1);
        sink = folds(round) + other_file(round) + scaled(&round, round % 4 == 0);
        sink = *bypasses(round % 4 ? nullptr : table, round);
        try {
            sink = unwinds(round, argc > 1);
        } catch (const std::exception &) {
            sink = 7;
        }
        passes_on(argc > 1 ? round : round % 900);
    }
    return 0;
}
