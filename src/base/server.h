/* A server that lives for as long as one child needs it. */
#ifndef HONE_BASE_SERVER_H
#define HONE_BASE_SERVER_H

#include "base/child.h"

#define USUAL_READY_SECONDS 60.0

struct Server {
    const char *command, *ready; /* for the shell; the second is repeated until it succeeds */
    double ready_seconds;
    double linger; /* seconds between the child's end and the server's */
    const char *log_path;
};

/* child_run() for a child that has a server, which shares its environment. The result is the
 * child's, unless the server failed. */
bool server_run_with(const Child *child, ChildResult *result, Error *error);
/* Before the first start: warns if `ready` succeeds already. */
bool server_check_absent(const Server *server, const Progress *progress, Error *error);

#endif
