/* The keys folder, with one NAME.key a station. A key is read at each handshake, so adding one needs no
 * restart; an open connection keeps a lease, by which a removed or replaced key is noticed. */
#pragma once

#include "link/key.h"
#include "receiver/file_stamp.h"

bool keyring_read(const char *folder, const char *station, struct key *key, struct error *err);

struct key_lease {
    struct file_stamp stamp;
    struct key key;
};

/* For a connection that has just authenticated, and began at that reading of file_stamp_clock_ns(). Fails if
 * the file has changed since, for the peer may have proved the old key. */
bool keyring_lease(const char *folder, const char *station, int64_t began_ns, struct key_lease *lease);

/* Whether the file still holds that key. */
bool keyring_renew(const char *folder, const char *station, struct key_lease *lease);

/* Reads every key, and warns of each that others may read. Fails on the first that is unusable. */
bool keyring_check(const char *folder, struct error *err);
