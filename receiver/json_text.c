#include "receiver/json_text.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int append(const char *bytes, size_t size, void *out)
{
    buffer_append(out, bytes, size);
    return 0;
}

void json_append(struct buffer *out, json_t *value)
{
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    json_decref(value);
}

json_t *json_user_text(const char *text)
{
    char *valid = text_to_utf8(text);
    json_t *value = json_string(valid);
    free(valid);
    return value;
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_time(int64_t time_s)
{
    return json_string(format_time(time_s).text);
}

static void put_quoted(struct buffer *out, const char *text, size_t length)
{
    uint8_t *quoted = buffer_extend(out, length + 2);
    quoted[0] = quoted[length + 1] = '"';
    memcpy(quoted + 1, text, length);
}

void json_put_text(struct buffer *out, const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (text[plain])
        json_append(out, json_user_text(text));
    else
        put_quoted(out, text, plain);
}

void json_put_integer(struct buffer *out, int64_t value)
{
    char digits[21], *end = digits + sizeof digits, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    buffer_append(out, first, (size_t)(end - first));
}

void json_put_time(struct buffer *out, int64_t time_s)
{
    put_quoted(out, format_time(time_s).text, TIME_TEXT_LENGTH);
}
