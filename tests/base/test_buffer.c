#include "support/check.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <string.h>

static void numbers_come_back_and_a_short_read_is_noticed(void **state)
{
    (void)state;
    const int64_t values[] = {0, -1, 63, 64, -65, INT64_MAX, INT64_MIN};
    struct buffer buffer = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        buffer_put_signed(&buffer, values[i]);
    buffer_put_double(&buffer, 0.1);
    for (size_t size = 0; size <= buffer.size; size++) {
        struct cursor cursor = {buffer.bytes, size, false};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            const int64_t value = cursor_signed(&cursor);
            assert_int_equal(value, cursor.failed ? 0 : values[i]);
        }
        assert_true(cursor_double(&cursor) == (size == buffer.size ? 0.1 : 0));
        assert_int_equal(cursor.failed, size < buffer.size);
    }
    buffer_free(&buffer);
}

static void printed_text_of_any_length_is_whole(void **state)
{
    (void)state;
    for (int width = 250; width < 260; width++) {
        struct buffer buffer = {0};
        buffer_printf(&buffer, "%*d", width, 7);
        assert_int_equal(strlen(buffer_text(&buffer)), width);
        assert_int_equal(buffer.bytes[buffer.size - 1], '7');
        buffer_free(&buffer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_back_and_a_short_read_is_noticed),
        cmocka_unit_test(printed_text_of_any_length_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
