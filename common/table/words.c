#include "table/words.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct cell cell_of(const char *text)
{
    return (struct cell){text, strlen(text)};
}

char *cell_copy(struct cell cell)
{
    char *copy = allocate(cell.size + 1, 1);
    memcpy(copy, cell.text, cell.size);
    return copy;
}

static size_t blank_size(const char *text, size_t size)
{
    if (size == 1)
        return *text == ' ' || *text == '\t' || *text == '\r' || *text == '\n';
    return memcmp(text, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

struct cell cell_trimmed(struct cell cell)
{
    for (size_t width = 1; width <= 2 && width <= cell.size;) {
        if (blank_size(cell.text, width)) {
            cell = (struct cell){cell.text + width, cell.size - width};
            width = 1;
        } else if (blank_size(cell.text + cell.size - width, width)) {
            cell.size -= width;
            width = 1;
        } else {
            width++;
        }
    }
    return cell;
}

bool cells_equal(struct cell a, struct cell b)
{
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

bool cell_among(struct cell cell, const char *words)
{
    while (cell.size > 0 && *words) {
        size_t same = 0;
        while (same < cell.size && words[same] && words[same] != ' ' &&
               words[same] == ascii_lower(cell.text[same]))
            same++;
        if (same == cell.size && (words[same] == ' ' || !words[same]))
            return true;
        words += same;
        while (*words && *words++ != ' ')
            ;
    }
    return false;
}

void words_free(struct words *words)
{
    texts_free(words->items, words->count);
    free(words->slots);
    *words = (struct words){0};
}

/* The slot that holds the word, or the empty one where it belongs. The hash is FNV-1a. */
static size_t *slot_for(const struct words *words, struct cell word)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < word.size; i++)
        hash = (hash ^ (uint8_t)word.text[i]) * 0x100000001b3;
    for (size_t at = (size_t)(hash ^ hash >> 32);; at++) {
        size_t *slot = &words->slots[at & (words->slot_count - 1)];
        if (!*slot || cells_equal(cell_of(words->items[*slot - 1]), word))
            return slot;
    }
}

size_t words_find(const struct words *words, struct cell word)
{
    return words->count > 0 ? *slot_for(words, word) - 1 : NOWHERE;
}

static void grow(struct words *words)
{
    words->slot_count = MAX(16, 2 * words->slot_count);
    words->items = reallocate(words->items, words->slot_count / 2, sizeof *words->items);
    free(words->slots);
    words->slots = allocate(words->slot_count, sizeof *words->slots);
    for (size_t i = 0; i < words->count; i++)
        *slot_for(words, cell_of(words->items[i])) = i + 1;
}

size_t words_add(struct words *words, struct cell word)
{
    if (2 * words->count >= words->slot_count)
        grow(words);
    size_t *slot = slot_for(words, word);
    if (!*slot) {
        words->items[words->count++] = cell_copy(word);
        *slot = words->count;
    }
    return *slot - 1;
}

char **texts_copy(const char *const *texts, size_t count)
{
    char **copy = allocate(count, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = duplicate_text(texts[i]);
    return copy;
}

void texts_append(char ***texts, size_t *count, const char *text)
{
    *texts = reallocate(*texts, *count + 1, sizeof **texts);
    (*texts)[(*count)++] = duplicate_text(text);
}

void texts_free(char **texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(texts[i]);
    free(texts);
}
