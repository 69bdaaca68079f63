#ifndef DEPTHS_H
#define DEPTHS_H

typedef long Handler(long left, long value);

typedef struct {
    const unsigned char *at;
    long *bytes;
} Reader;

extern Handler *volatile next;
extern volatile int noise;

/* It makes a function too long to be inlined before the copies are made. */
#define PAD(n) (noise = (n), noise = (n), noise = (n), noise = (n), noise = (n), noise = (n))

long far_pong(long left, long value);
long far_ping(long left, long value);
long far_byte(Reader *reader);
long far_number(Reader *reader);
long far_step(long left, long value);
long far_descend(long left, long value);

#endif
