/* Who may read over HTTP.
 *
 * Without a token the server is on loopback, and the danger is a web page that points its own name at
 * 127.0.0.1 (DNS rebinding). So the Host header must be an address, localhost or a name that was allowed.
 * With a token, every request must carry it, and any Host will do. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { GUARD_MIN_TOKEN = 16, GUARD_MAX_TOKEN = 512 };

/* Zero-initialise. */
struct guard {
    bool has_token;
    uint8_t token_digest[32];
    char hosts[1024]; /* names, each followed by a comma */
};

/* The file holds the token on one line. A failure changes nothing. */
bool guard_read_token(struct guard *guard, const char *path, struct error *err);

/* Takes one name, or several separated by commas. */
bool guard_allow_hosts(struct guard *guard, const char *names, struct error *err);

enum guard_verdict { GUARD_PASS, GUARD_NEEDS_TOKEN, GUARD_WRONG_HOST };

/* Takes the values of the two headers, NULL where absent. The token comes as "Bearer TOKEN", or, so that a
 * browser can ask for it and remember it, as the password of Basic authentication under any user name. */
enum guard_verdict guard_check(const struct guard *guard, const char *host, const char *authorization);
