#include "sender/resolver.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct lookup {
    uv_getaddrinfo_t request;
    struct resolver *resolver; /* NULL once abandoned */
    resolver_done *done;
    void *context;
};

void resolver_start(struct resolver *resolver, const struct address *address)
{
    resolver->address = *address;
    resolver->numeric = address_numeric(address, &resolver->found[0]);
    resolver->count = resolver->numeric;
}

const struct sockaddr *resolver_current(const struct resolver *resolver)
{
    return resolver->count > 0 ? (const struct sockaddr *)&resolver->found[resolver->current] : NULL;
}

bool resolver_next(struct resolver *resolver)
{
    if (++resolver->current < resolver->count)
        return true;
    resolver->current = 0;
    resolver->count = resolver->numeric;
    return false;
}

static void on_looked_up(uv_getaddrinfo_t *request, int status, struct addrinfo *list)
{
    struct lookup lookup = *(struct lookup *)request;
    struct resolver *resolver = lookup.resolver;
    for (const struct addrinfo *entry = list; resolver && entry && resolver->count < RESOLVER_MAX_ADDRESSES;
         entry = entry->ai_next)
        memcpy(&resolver->found[resolver->count++], entry->ai_addr, entry->ai_addrlen);
    uv_freeaddrinfo(list);
    free(request);
    if (!resolver)
        return;
    resolver->lookup = NULL;
    bool local = strcmp(resolver->address.host, "localhost") == 0;
    lookup.done(lookup.context, resolver->count > 0 ? NULL : uv_strerror(status),
                local ? 0 : RESOLVER_LOOKUP_BYTES);
}

void resolver_look_up(struct resolver *resolver, uv_loop_t *loop, resolver_done *done, void *context)
{
    struct lookup *lookup = resolver->lookup = allocate(1, sizeof *lookup);
    *lookup = (struct lookup){.resolver = resolver, .done = done, .context = context};
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = uv_getaddrinfo(loop, &lookup->request, on_looked_up, resolver->address.host,
                                resolver->address.port, &hints);
    if (status < 0)
        on_looked_up(&lookup->request, status, NULL);
}

void resolver_abandon(struct resolver *resolver)
{
    if (resolver->lookup)
        resolver->lookup->resolver = NULL;
    resolver->lookup = NULL;
}
