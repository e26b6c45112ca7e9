#include "receiver/http/guard.h"

#include "base/file.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool guard_read_token(struct guard *guard, const char *path, struct error *err)
{
    struct buffer file = {0};
    bool ok = file_read(path, 4 * (size_t)GUARD_MAX_TOKEN, &file, err);
    const char *token = buffer_text(&file);
    size_t length = 0;
    while (token[length] > ' ' && token[length] <= '~')
        length++;
    const bool alone = length + strspn(token + length, " \t\r\n") == file.size;
    if (ok && (!alone || length < GUARD_MIN_TOKEN || length > GUARD_MAX_TOKEN))
        ok = FAIL(err,
                  "%s must hold one line of %d to %d characters without spaces; `slipcast keygen -o FILE` "
                  "makes one",
                  path, GUARD_MIN_TOKEN, GUARD_MAX_TOKEN);
    if (ok) {
        SHA256(file.bytes, length, guard->token_digest);
        guard->has_token = true;
    }
    if (file.size)
        OPENSSL_cleanse(file.bytes, file.size);
    buffer_free(&file);
    return ok;
}

bool guard_allow_hosts(struct guard *guard, const char *names, struct error *err)
{
    if (names[strspn(names, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_,")])
        return FAIL_USAGE(err, "'%s' is not a host name: give it without a scheme or a port", names);
    const size_t used = strlen(guard->hosts), room = sizeof guard->hosts - used;
    if (strlen(names) + 2 > room)
        return FAIL_USAGE(err, "the allowed host names may take %zu characters together",
                          sizeof guard->hosts - 2);
    snprintf(guard->hosts + used, room, "%s,", names);
    return true;
}

static bool host_allowed(const struct guard *guard, const char *host)
{
    /* Browsers always send the header, and an address in brackets cannot be rebound. */
    if (!host || host[0] == '[')
        return true;
    char name[256];
    const size_t length = strcspn(host, ":");
    if (length >= sizeof name)
        return false;
    snprintf(name, sizeof name, "%.*s", (int)length, host);
    struct in_addr address;
    if (inet_pton(AF_INET, name, &address) == 1 || !strcasecmp(name, "localhost"))
        return true;
    for (const char *allowed = guard->hosts; *allowed; allowed += strcspn(allowed, ",") + 1)
        if (strcspn(allowed, ",") == length && !strncasecmp(allowed, name, length))
            return true;
    return false;
}

/* Digests are compared, so that the time taken tells nothing of the token, not even its length. */
static bool is_token(const struct guard *guard, const void *text, size_t length)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(text, length, digest);
    return !CRYPTO_memcmp(digest, guard->token_digest, sizeof digest);
}

static bool basic_has_token(const struct guard *guard, const char *encoded)
{
    uint8_t pair[3 * GUARD_MAX_TOKEN + 1] = {0};
    const size_t length = strlen(encoded);
    if (length > 4 * (size_t)GUARD_MAX_TOKEN ||
        EVP_DecodeBlock(pair, (const uint8_t *)encoded, (int)length) < 0)
        return false;
    const char *colon = strchr((const char *)pair, ':');
    return colon && is_token(guard, colon + 1, strlen(colon + 1));
}

/* What follows the scheme, or NULL if the header has another. */
static const char *credentials(const char *authorization, const char *scheme)
{
    const size_t length = strlen(scheme);
    if (!authorization || strncasecmp(authorization, scheme, length) != 0 || authorization[length] != ' ')
        return NULL;
    return authorization + length + strspn(authorization + length, " ");
}

enum guard_verdict guard_check(const struct guard *guard, const char *host, const char *authorization)
{
    if (!guard->has_token)
        return host_allowed(guard, host) ? GUARD_PASS : GUARD_WRONG_HOST;
    const char *bearer = credentials(authorization, "Bearer"), *basic = credentials(authorization, "Basic");
    const bool known =
        bearer ? is_token(guard, bearer, strlen(bearer)) : basic && basic_has_token(guard, basic);
    return known ? GUARD_PASS : GUARD_NEEDS_TOKEN;
}
