/* The two listening sockets, and how the process's file descriptors are shared out between them. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/socket.h>

/* Returns the descriptor, or -1. */
int socket_listen(const struct sockaddr_storage *address, struct error *err);

struct descriptor_shares {
    size_t stations, strangers, http;
};

/* Raises the limit on open files as far as allowed, and divides it so that no kind of peer can starve
 * another, or the store. */
struct descriptor_shares descriptors_share(void);
