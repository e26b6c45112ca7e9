/* HOST:PORT as users write it: a name, 192.0.2.1:7700, [2001:db8::1]:7700, or :7700 for every interface. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>

enum { ADDRESS_TEXT = 64 };

struct address {
    char host[256]; /* empty for every interface */
    char port[6];
};

/* Checks the form only, and fails as wrong usage. */
bool address_parse(const char *text, struct address *address, struct error *err);

/* False if the host is a name, which needs a look-up. */
bool address_numeric(const struct address *address, struct sockaddr_storage *out);

/* Where to listen. Blocks while it looks up a name. An empty host gives [::], which takes IPv4 too, or
 * 0.0.0.0 on a machine without IPv6. */
bool address_for_listening(const char *text, struct sockaddr_storage *out, struct error *err);

void address_text(const struct sockaddr *address, char text[ADDRESS_TEXT]);
