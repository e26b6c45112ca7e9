#include "table/json_line.h"

#include "base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 4 };

bool line_is_json(struct cell line)
{
    line = cell_trimmed(line);
    return line.size > 0 && line.text[0] == '{';
}

/* Loggers write what JSON forbids: Latin-1, and NaN or Infinity for a dead sensor. */
static void repair(struct cell line, struct buffer *out)
{
    char *bytes = cell_copy(line), *text = text_to_utf8(bytes);
    bool quoted = false;
    for (const char *at = text; *at;) {
        size_t word = quoted ? 0 : strspn(at, "-NnaAIifty");
        if (cell_among((struct cell){at, word}, "nan -nan inf -inf infinity -infinity")) {
            buffer_append_text(out, "null");
            at += word;
            continue;
        }
        size_t size = word > 0 ? word : at[0] == '\\' && at[1] ? 2 : 1;
        quoted ^= *at == '"';
        buffer_append(out, at, size);
        at += size;
    }
    free(bytes);
    free(text);
}

static json_t *parse(struct cell line, struct error *err)
{
    /* The elements of an array, one a line, have a comma after them. */
    line = cell_trimmed(line);
    line.size -= line.size > 0 && line.text[line.size - 1] == ',';
    json_error_t fault;
    json_t *object = json_loadb(line.text, line.size, 0, &fault);
    if (!object) {
        struct buffer repaired = {0};
        repair(line, &repaired);
        object = json_loads(buffer_text(&repaired), JSON_DECODE_INT_AS_REAL, &fault);
        buffer_free(&repaired);
    }
    if (!json_is_object(object)) {
        error_set(err, STATUS_FAILED, "not a JSON object%s%s", object ? "" : ": ", object ? "" : fault.text);
        json_decref(object);
        return NULL;
    }
    return object;
}

static void append_value(const json_t *value, struct buffer *out)
{
    if (json_is_string(value))
        buffer_append_text(out, json_string_value(value));
    else if (json_is_integer(value))
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        buffer_printf(out, "%.15g", json_real_value(value));
    else if (json_is_boolean(value))
        buffer_append_text(out, json_is_true(value) ? "true" : "false");
}

/* Appends each value's column, as a varint, and its text to cells->unquoted. */
static bool flatten(struct header *header, json_t *object, struct buffer *path, int depth,
                    struct cells *cells)
{
    const char *key;
    json_t *value;
    size_t prefix_size = path->size;
    json_object_foreach(object, key, value)
    {
        buffer_truncate(path, prefix_size);
        buffer_append_text(path, key);
        if (json_is_object(value) && depth < DEEPEST) {
            buffer_append_text(path, ".");
            if (!flatten(header, value, path, depth + 1, cells))
                return false;
            continue;
        }
        struct cell name = cell_trimmed(cell_of(buffer_text(path)));
        size_t column = words_find(&header->names, name);
        if (name.size == 0)
            continue;
        if (column == NOWHERE && header->names.count >= JSON_MAX_KEYS)
            return false;
        buffer_put_varint(&cells->unquoted, column != NOWHERE ? column : header_add(header, name));
        append_value(value, &cells->unquoted);
        buffer_append(&cells->unquoted, "", 1);
    }
    return true;
}

bool json_line_split(struct header *header, struct cell line, struct cells *cells, struct error *err)
{
    json_t *object = parse(line, err);
    if (!object)
        return false;
    struct buffer path = {0};
    buffer_truncate(&cells->unquoted, 0);
    bool ok = flatten(header, object, &path, 0, cells);
    buffer_free(&path);
    json_decref(object);
    if (!ok)
        return FAIL(err, "more keys than the limit of %d", JSON_MAX_KEYS);
    cells->count = 0;
    cells_pad(cells, header->names.count);
    for (struct cursor in = {cells->unquoted.bytes, cells->unquoted.size, false}; in.left > 0;) {
        size_t column = (size_t)cursor_varint(&in);
        struct cell text = cell_of((const char *)in.bytes);
        cursor_take(&in, text.size + 1);
        cells->items[column] = cell_trimmed(text);
    }
    return true;
}
