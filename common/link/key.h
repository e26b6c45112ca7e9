/* A station's name and its secret key. A key file is one line of 64 hexadecimal digits. No message ever
 * quotes a key file's content. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { KEY_BYTES = 32, KEY_TEXT = 2 * KEY_BYTES + 1, STATION_NAME_MAX = 64 };

struct key {
    uint8_t bytes[KEY_BYTES];
};

/* Letters, digits, '-', '_' and '.', starting with a letter or digit: safe in a path, URL, topic or label. */
bool station_name_check(const char *name, struct error *err);

bool key_generate(struct key *key, struct error *err);
void key_text(const struct key *key, char text[KEY_TEXT]);
bool key_read(const char *path, struct key *key, struct error *err);

/* Creates the file with mode 0600, and fails if it exists. */
bool key_write(const char *path, const struct key *key, struct error *err);

/* Whether users other than the owner and the group may read the file: worth a warning. */
bool key_file_exposed(const char *path);

void key_wipe(struct key *key);
