#include "sender/lines.h"

#include "table/schema.h"

#include <string.h>

void lines_free(struct lines *lines)
{
    buffer_free(&lines->held);
    *lines = (struct lines){0};
}

size_t lines_held(const struct lines *lines)
{
    return lines->held.size - lines->start;
}

void lines_drop_held(struct lines *lines)
{
    lines->start = lines->held.size;
}

uint8_t *lines_room(struct lines *lines)
{
    if (lines->start > 0) {
        size_t held = lines_held(lines);
        memmove(lines->held.bytes, lines->held.bytes + lines->start, held);
        buffer_truncate(&lines->held, held);
        lines->start = 0;
    }
    return buffer_extend(&lines->held, LINES_READ_BYTES);
}

void lines_filled(struct lines *lines, size_t size)
{
    buffer_truncate(&lines->held, lines->held.size - LINES_READ_BYTES + size);
}

/* A NUL follows the last byte, as in every buffer. */
static struct piece first_piece(const char *text, size_t size)
{
    size_t end = strcspn(text, "\r\n");
    if (end < size && text[end] == '\0') {
        while (end < size && text[end] == '\0')
            end++;
        /* NULs at the very end may be space that the logger has yet to fill. */
        return (struct piece){end < size ? PIECE_DAMAGED : PIECE_NONE, text, end};
    }
    if (end == size || (text[end] == '\r' && end + 1 == size))
        return (struct piece){.kind = PIECE_NONE};
    return (struct piece){PIECE_LINE, text, end + 1 + (text[end] == '\r' && text[end + 1] == '\n')};
}

struct piece lines_peek(const struct lines *lines)
{
    size_t size = lines_held(lines);
    if (size == 0)
        return (struct piece){.kind = PIECE_NONE};
    const char *text = (const char *)lines->held.bytes + lines->start;
    struct piece piece = first_piece(text, size);
    if (piece.kind == PIECE_NONE && size > TABLE_MAX_LINE_BYTES)
        piece = (struct piece){PIECE_DAMAGED, text, size - 1};
    if (piece.kind != PIECE_NONE && lines->overlong)
        piece.kind = PIECE_IGNORED;
    return piece;
}

void lines_consume(struct lines *lines, struct piece piece)
{
    char last = piece.text[piece.size - 1];
    lines->overlong = last != '\n' && last != '\r' && last != '\0';
    lines->start += piece.size;
}

bool lines_more_after(const struct lines *lines, struct piece piece)
{
    return first_piece(piece.text + piece.size, lines_held(lines) - piece.size).kind != PIECE_NONE;
}
