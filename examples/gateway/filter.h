/* A packet filter whose hot branches go one way for each kind of traffic. */
#ifndef FILTER_H
#define FILTER_H

#include <stddef.h>
#include <stdint.h>

typedef enum { WEB, VIDEO, NAMES, MAIL, TIME, PROTOCOL_COUNT } Protocol;

typedef struct {
    uint32_t address;
    uint16_t length;
    uint8_t protocol, secure;
} Packet;

uint64_t filter_packets(const Packet *packets, size_t count, uint64_t state);

#endif
