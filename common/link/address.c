#include "link/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool address_parse(const char *text, struct address *address, struct error *err)
{
    const char *colon = strrchr(text, ':'), *host = text;
    if (!colon || strchr(text, '/') || strchr(colon, ']'))
        return FAIL_USAGE(err, "'%s' is not HOST:PORT, such as example.org:7700 or [2001:db8::1]:7700", text);
    size_t length = (size_t)(colon - text);
    if (length >= 2 && text[0] == '[' && colon[-1] == ']') {
        host++;
        length -= 2;
    } else if (memchr(text, ':', length)) {
        return FAIL_USAGE(err, "'%s': put an IPv6 address in brackets, as in [2001:db8::1]:7700", text);
    }
    if (length >= sizeof address->host || strcspn(host, " \t\r\n[]") < length)
        return FAIL_USAGE(err, "'%s' does not begin with a host's name or address", text);

    const char *port = colon + 1;
    size_t digits = strspn(port, "0123456789");
    if (digits == 0 || digits >= sizeof address->port || port[digits] || strtol(port, NULL, 10) > 65535)
        return FAIL_USAGE(err, "'%s': the port must be a number up to 65535", text);
    *address = (struct address){0};
    memcpy(address->host, host, length);
    memcpy(address->port, port, digits);
    return true;
}

static int look_up(const char *host, const char *port, int flags, struct sockaddr_storage *out)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV}, *found;
    int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0)
        return status;
    *out = (struct sockaddr_storage){0};
    memcpy(out, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

bool address_numeric(const struct address *address, struct sockaddr_storage *out)
{
    return look_up(address->host, address->port, AI_NUMERICHOST, out) == 0;
}

static const char *every_interface(void)
{
    int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return "0.0.0.0";
    close(probe);
    return "::";
}

bool address_for_listening(const char *text, struct sockaddr_storage *out, struct error *err)
{
    struct address address;
    if (!address_parse(text, &address, err))
        return false;
    int status = look_up(address.host[0] ? address.host : every_interface(), address.port, AI_PASSIVE, out);
    return status == 0 || FAIL(err, "cannot look up %s: %s", address.host, gai_strerror(status));
}

void address_text(const struct sockaddr *address, char text[ADDRESS_TEXT])
{
    char host[INET6_ADDRSTRLEN] = "";
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;
        inet_ntop(AF_INET, &v4->sin_addr, host, sizeof host);
        snprintf(text, ADDRESS_TEXT, "%s:%d", host, ntohs(v4->sin_port));
    } else if (address->sa_family == AF_INET6) {
        const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;
        bool mapped = IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr);
        inet_ntop(mapped ? AF_INET : AF_INET6, v6->sin6_addr.s6_addr + (mapped ? 12 : 0), host, sizeof host);
        snprintf(text, ADDRESS_TEXT, mapped ? "%s:%d" : "[%s]:%d", host, ntohs(v6->sin6_port));
    } else {
        snprintf(text, ADDRESS_TEXT, "an unknown address");
    }
}
