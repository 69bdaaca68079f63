/* gateway TRAFFIC BATCHES   filters so many batches of that traffic
 * gateway serve             does so for each connection that sends "TRAFFIC BATCHES", on a port of
 *                           the loopback address that it prints */
#include "filter.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH = 2000, STRAY_ONE_IN = 100 };

static const char *const traffic_names[PROTOCOL_COUNT] = {"web", "video", "names", "mail", "time"};

static uint64_t filter_traffic(const char *name, long batches)
{
    static Packet packets[BATCH];
    uint64_t seed = 1, state = 0;
    unsigned usual = 0;

    while (usual + 1 < PROTOCOL_COUNT && strcmp(traffic_names[usual], name) != 0)
        usual++;
    for (size_t i = 0; i < BATCH; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;

        unsigned protocol = i % STRAY_ONE_IN ? usual : (unsigned)(seed >> 60) % PROTOCOL_COUNT;
        packets[i] = (Packet){(uint32_t)(seed >> 24), (uint16_t)(seed >> 54), (uint8_t)protocol,
                              protocol % 2 == 0};
    }
    for (long i = 0; i < batches; i++)
        state = filter_packets(packets, BATCH, state);
    return state;
}

static void answer(int connection)
{
    char request[64] = "";
    char *batches = read(connection, request, sizeof request - 1) > 0 ? strchr(request, ' ') : NULL;

    if (batches) {
        *batches++ = '\0';
        dprintf(connection, "%" PRIu64 "\n", filter_traffic(request, strtol(batches, NULL, 10)));
    }
    close(connection);
}

static int serve(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 8) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        perror("gateway");
        return 1;
    }
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0;)
        answer(connection);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "serve") == 0)
        return serve();
    if (argc != 3) {
        fputs("usage: gateway web|video|names|mail|time BATCHES, or gateway serve\n", stderr);
        return 2;
    }
    printf("%" PRIu64 "\n", filter_traffic(argv[1], strtol(argv[2], NULL, 10)));
    return 0;
}
