#include "link/key.h"

#include "base/file.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { KEY_FILE_MAX_BYTES = 4096 };

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool station_name_check(const char *name, struct error *err)
{
    size_t length = strlen(name);
    if (length <= STATION_NAME_MAX && strspn(name, ALPHANUMERIC) > 0 &&
        strspn(name, ALPHANUMERIC "-_.") == length)
        return true;
    return FAIL_USAGE(
        err,
        "a station's name is 1 to %d letters, digits, '-', '_' or '.', and starts with a letter or "
        "digit, as in roof-2",
        STATION_NAME_MAX);
}

bool key_generate(struct key *key, struct error *err)
{
    return RAND_priv_bytes(key->bytes, KEY_BYTES) == 1 ||
           FAIL(err, "the system has no secure random numbers");
}

void key_text(const struct key *key, char text[KEY_TEXT])
{
    for (size_t i = 0; i < KEY_BYTES; i++)
        snprintf(text + 2 * i, 3, "%02x", key->bytes[i]);
}

static bool parse_key(const uint8_t *text, size_t size, struct key *key)
{
    while (size > 0 && isspace(text[size - 1]))
        size--;
    for (; size > 0 && isspace(*text); size--)
        text++;
    if (size != KEY_TEXT - 1)
        return false;
    for (size_t i = 0; i < KEY_BYTES; i++) {
        int high = OPENSSL_hexchar2int(text[2 * i]), low = OPENSSL_hexchar2int(text[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        key->bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

bool key_read(const char *path, struct key *key, struct error *err)
{
    struct buffer content = {0};
    bool ok =
        file_read(path, KEY_FILE_MAX_BYTES, &content, err) &&
        (parse_key(content.bytes, content.size, key) ||
         FAIL(err,
              "%s is not a key, which is one line of %d hexadecimal digits: make one with `slipcast keygen`",
              path, KEY_TEXT - 1));
    if (content.bytes)
        OPENSSL_cleanse(content.bytes, content.size);
    buffer_free(&content);
    return ok;
}

bool key_write(const char *path, const struct key *key, struct error *err)
{
    char line[KEY_TEXT];
    key_text(key, line);
    line[KEY_TEXT - 1] = '\n';
    bool ok = file_create(path, 0600, line, sizeof line, err);
    OPENSSL_cleanse(line, sizeof line);
    return ok;
}

bool key_file_exposed(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IROTH);
}

void key_wipe(struct key *key)
{
    OPENSSL_cleanse(key, sizeof *key);
}
