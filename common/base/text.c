#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_GUESS = 64 };

char *text_printf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        abort();
    va_end(args);
    return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_GUESS || columns > LONGEST_GUESS)
        return SIZE_MAX;
    uint8_t cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1] = {0};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *name, const char *const *candidates, size_t count)
{
    const size_t length = strlen(name), allowed = (length + 1) / 3;
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(name, candidates[i]);
        if (distance > allowed) {
            /* Failing a slip of the fingers, take a longer or shorter form: temp for temperature. */
            const size_t shared = MIN(length, strlen(candidates[i]));
            distance = shared >= 3 && strncasecmp(name, candidates[i], shared) == 0 ? allowed + 1 : SIZE_MAX;
        }
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

/* Moves past one character and returns its code point. A byte that starts no valid sequence stands for
 * itself. */
static uint32_t take_character(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return bytes[0];
    const int more = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x3fU >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return bytes[0];
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < smallest[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return bytes[0];
    *text += more;
    return code;
}

static void append_character(struct buffer *out, uint32_t code)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t *bytes = buffer_extend(out, (size_t)more + 1);
    for (int i = more; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = (uint8_t)(lead[more] | code);
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

char *text_to_utf8(const char *text)
{
    struct buffer out = {0};
    while (*text)
        append_character(&out, take_character(&text));
    return out.bytes ? (char *)out.bytes : allocate(1, 1);
}

void text_append_html(struct buffer *out, const char *text)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;"};
    while (*text) {
        const uint32_t code = take_character(&text);
        if (code < COUNT_OF(entities) && entities[code])
            buffer_append_text(out, entities[code]);
        else
            append_character(out, is_control(code) && code != '\n' && code != '\t' ? 0xfffd : code);
    }
}

static bool is_formula(const char *text)
{
    const char *start = text + strspn(text, " ");
    if (!*start || !strchr("=+-@\t\r", *start))
        return false;
    char *end;
    (void)strtod(start, &end);
    return *end || !strchr("+-", *start) || !strchr("0123456789.", start[1]);
}

void text_append_csv(struct buffer *out, const char *text)
{
    const bool quoted = strpbrk(text, ",;\t\"\r\n") || text[0] == ' ' || text_ends_with(text, " ");
    if (quoted)
        buffer_append_text(out, "\"");
    if (is_formula(text))
        buffer_append_text(out, "'");
    for (const char *c = text; *c; c++)
        buffer_append(out, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    if (quoted)
        buffer_append_text(out, "\"");
}

void text_append_printable(struct buffer *out, const char *text)
{
    while (*text) {
        const uint32_t code = take_character(&text);
        if (code == '\n')
            buffer_append_text(out, "\\n");
        else if (is_control(code))
            buffer_printf(out, "\\x%02x", (unsigned)code);
        else
            append_character(out, code);
    }
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; width++)
        take_character(&text);
    return width;
}
