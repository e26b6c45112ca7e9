/* The receiver's options, from the command line and the config file. */
#pragma once

#include "base/log.h"
#include "base/options.h"
#include "receiver/http/guard.h"
#include "receiver/publisher.h"

#include <sys/socket.h>

struct receiver_settings {
    const char *models, *keys, *state;
    const char *listen, *http;
    const char *token_file;
    struct text_list allowed_hosts;
    int64_t stale_after_s, retention_s; /* 0 if not set */
    struct publisher_settings mqtt;
    enum log_level log_level;

    const char *backup, *restore, *forget;
    bool check_config;

    /* From receiver_settings_check(). */
    struct sockaddr_storage listen_address, http_address;
    struct guard guard;

    struct options options; /* owns the texts */
};

/* On false there is nothing to free. */
bool receiver_settings_parse(struct receiver_settings *settings, int argc, char **argv, struct error *err);

/* All that serving needs, short of opening the store and the sockets. */
bool receiver_settings_check(struct receiver_settings *settings, struct error *err);

void receiver_settings_free(struct receiver_settings *settings);
