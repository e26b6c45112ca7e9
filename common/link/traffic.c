/* A file of its own because <linux/tcp.h>, which has the byte counters, conflicts with <uv.h>. */
#include "link/traffic.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum { IPV4_BYTES = 20, IPV6_BYTES = 40, TCP_BYTES = 20, TIMESTAMP_BYTES = 12, SYN_OPTION_BYTES = 8 };

/* The kernel's numbers, which only the conflicting <netinet/tcp.h> names. */
enum { STATE_ESTABLISHED = 1, STATE_SYN_SENT, STATE_FIN_WAIT1 = 4, STATE_FIN_WAIT2, STATE_CLOSE = 7 };

static uint64_t ip_header_bytes(int socket_fd)
{
    struct sockaddr_in6 local = {0};
    socklen_t size = sizeof local;
    getsockname(socket_fd, (struct sockaddr *)&local, &size);
    return local.sin6_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&local.sin6_addr) ? IPV6_BYTES : IPV4_BYTES;
}

static uint64_t segments_to_come(int state)
{
    switch (state) {
    case STATE_SYN_SENT:
    case STATE_CLOSE:
        return 0;
    case STATE_FIN_WAIT1:
    case STATE_FIN_WAIT2:
        return 2; /* the peer's FIN and our acknowledgement */
    default:
        return 1; /* a reset, or the acknowledgement of our FIN */
    }
}

uint64_t traffic_billed_bytes(int socket_fd, bool accepted, enum traffic_stage stage)
{
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    if (getsockopt(socket_fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return 0;

    /* The listener, not this socket, sent the SYN-ACK. */
    uint64_t segments = (uint64_t)info.tcpi_segs_in + info.tcpi_segs_out + accepted;
    if (stage == TRAFFIC_CLOSING)
        segments += segments_to_come(info.tcpi_state);
    uint64_t header = ip_header_bytes(socket_fd) + TCP_BYTES;
    if (!accepted && info.tcpi_data_segs_out == 0 && info.tcpi_state != STATE_ESTABLISHED)
        return segments * header + (uint64_t)info.tcpi_segs_out * (TIMESTAMP_BYTES + SYN_OPTION_BYTES);
    if (info.tcpi_options & TCPI_OPT_TIMESTAMPS)
        header += TIMESTAMP_BYTES;

    /* Kernels before 4.19 do not count the bytes sent, and so miss retransmitted ones. */
    uint64_t sent = info.tcpi_bytes_sent > 0 ? info.tcpi_bytes_sent : info.tcpi_bytes_acked;
    return sent + info.tcpi_bytes_received + segments * header + 2 * (uint64_t)SYN_OPTION_BYTES;
}

bool traffic_settled(int socket_fd)
{
    int waiting = 0;
    return ioctl(socket_fd, SIOCOUTQ, &waiting) == 0 && waiting == 0;
}
