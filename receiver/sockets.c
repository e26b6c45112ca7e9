#include "receiver/sockets.h"

#include "base/memory.h"
#include "link/address.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_STRANGERS = 1024, MAX_HTTP = 1000, OWN_FILES = 64, MAX_FILES = 1 << 20 };

int socket_listen(const struct sockaddr_storage *address, struct error *err)
{
    const int fd = socket(address->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), yes = 1, no = 0;
    const bool six = address->ss_family == AF_INET6;
    if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) &&
        !(six && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no)) &&
        !bind(fd, (const struct sockaddr *)address,
              six ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in)) &&
        !listen(fd, SOMAXCONN))
        return fd;
    const int cause = errno;
    char text[ADDRESS_TEXT];
    address_text((const struct sockaddr *)address, text);
    error_set(err, STATUS_FAILED, "cannot listen on %s: %s%s", text, strerror(cause),
              cause == EADDRINUSE ? "; stop what is using it, or choose another port" : "");
    if (fd >= 0)
        close(fd);
    return -1;
}

struct descriptor_shares descriptors_share(void)
{
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    const struct rlimit raised = {MIN(limit.rlim_max, MAX_FILES), limit.rlim_max};
    if (!setrlimit(RLIMIT_NOFILE, &raised))
        limit = raised;
    const size_t files = (size_t)CLAMP(limit.rlim_cur, 2 * (rlim_t)OWN_FILES, MAX_FILES) - OWN_FILES;
    const size_t strangers = MIN(files / 4, MAX_STRANGERS), http = MIN(files / 4, MAX_HTTP);
    return (struct descriptor_shares){files - strangers - http, strangers, http};
}
