#ifndef HARD_H
#define HARD_H

enum { WIDE_CELLS = 9 };

typedef struct {
    unsigned cells[WIDE_CELLS];
} Wide;

typedef unsigned Step(unsigned value);

Wide turn(Wide wide, unsigned by);
unsigned double_it(unsigned value);
Step *choose_step(unsigned round);

#endif
