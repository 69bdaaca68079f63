#include "filter.h"

typedef uint64_t Handler(const Packet *packet, uint64_t state);

static uint64_t handle_web(const Packet *packet, uint64_t state)
{
    return state + packet->address;
}

static uint64_t handle_video(const Packet *packet, uint64_t state)
{
    return state ^ packet->length;
}

static uint64_t handle_names(const Packet *packet, uint64_t state)
{
    return state + (packet->address >> 8);
}

static uint64_t handle_mail(const Packet *packet, uint64_t state)
{
    return state - packet->length;
}

static uint64_t handle_time(const Packet *packet, uint64_t state)
{
    return state ^ packet->address;
}

Handler *handlers[PROTOCOL_COUNT] = {handle_web, handle_video, handle_names, handle_mail,
                                     handle_time};

uint64_t filter_packets(const Packet *packets, size_t count, uint64_t state)
{
    uint64_t secure = 0, plain = 0;

    for (size_t i = 0; i < count; i++) {
        const Packet *packet = &packets[i];

        if (packet->secure)
            secure += packet->address * UINT64_C(0x9e3779b97f4a7c15) >> (packet->length & 31);
        else
            plain += packet->address % (packet->length + 1U);
        state = handlers[packet->protocol](packet, state);
    }
    return state + secure + 3 * plain;
}
