/* The receiver's own condition, which any thread may read and write. Counts are since it started. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct health {
    int64_t started_s;
    _Atomic int64_t retention_s; /* 0 keeps everything */
    atomic_bool store_failing;   /* the last commit failed, so nothing is being acknowledged */
    atomic_bool store_set_aside; /* a corrupt store lies beside the one in use */
    atomic_bool mqtt_wanted, mqtt_connected;
    _Atomic uint64_t commits, failed_commits, blocks;
    _Atomic uint64_t connected_stations, refused_connections;
};
