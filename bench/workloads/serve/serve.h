/* What each program gives the request loop in serve.c. */
#ifndef SERVE_H
#define SERVE_H

#ifdef __cplusplus
extern "C" {
#endif

/* One thread's state. It lasts until the process ends. */
void *worker_open(void);
/* False if the request failed. */
int worker_answer(void *worker, unsigned request);

#ifdef __cplusplus
}
#endif

#endif
