/* A piece of a line, and a set that numbers such pieces in the order in which they first came. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrowed, and not terminated. */
struct cell {
    const char *text;
    size_t size;
};

/* For "%.*s" in a message, cut to a length that fits one. */
#define CELL_SHOWN(cell) (int)((cell).size < 60 ? (cell).size : 60), (cell).text

struct cell cell_of(const char *text);

/* The caller frees it. */
char *cell_copy(struct cell cell);

/* Without spaces, tabs and no-break spaces at either end. */
struct cell cell_trimmed(struct cell cell);

bool cells_equal(struct cell a, struct cell b);

/* Whether the cell is one of the lower-case `words`, which have a space between them, whatever its case. */
bool cell_among(struct cell cell, const char *words);

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + ('a' - 'A')) : c;
}

static inline bool is_letter(char c)
{
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

/* What a search gives when it finds nothing. */
#define NOWHERE SIZE_MAX

/* Zero-initialise. */
struct words {
    char **items;
    size_t count;
    size_t *slots; /* a hash table of indices into `items`, plus 1 */
    size_t slot_count;
};

void words_free(struct words *words);
size_t words_find(const struct words *words, struct cell word);

/* The word's index, whether it is new or not. It must hold no NUL. */
size_t words_add(struct words *words, struct cell word);

/* Arrays of strings that own them. */
char **texts_copy(const char *const *texts, size_t count);
void texts_append(char ***texts, size_t *count, const char *text);
void texts_free(char **texts, size_t count);
