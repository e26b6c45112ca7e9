#include "base/memory.h"
#include "base/text.h"
#include "support/check.h"

static void assert_escaped(void (*append)(struct buffer *, const char *), const char *text,
                           const char *expected)
{
    struct buffer out = {0};
    append(&out, text);
    assert_string_equal(buffer_text(&out), expected);
    buffer_free(&out);
}

TEST(a_slip_finds_its_name_and_a_stranger_none)
{
    const char *const names[] = {"temperature", "time", "humidity", "rh"};
    assert_string_equal(text_nearest("tmie", names, COUNT_OF(names)), "time");
    assert_string_equal(text_nearest("temp", names, COUNT_OF(names)), "temperature");
    assert_string_equal(text_nearest("RH", names, COUNT_OF(names)), "rh");
    assert_null(text_nearest("wind", names, COUNT_OF(names)));
    assert_null(text_nearest("", names, COUNT_OF(names)));
}

TEST(any_bytes_become_utf8)
{
    const char *const cases[][2] = {
        {"", ""},           {"°C € 🌧", "°C € 🌧"}, {"T (\260C)", "T (°C)"},
        {"\300\257", "À¯"}, {"\355\241\241", "í¡¡"},          {"\342\242", "â¢"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = text_to_utf8(cases[i][0]);
        assert_string_equal(text, cases[i][1]);
        free(text);
    }
    assert_int_equal(text_width("°C"), 2);
}

TEST(text_stays_text)
{
    assert_escaped(text_append_html, "<a b='\"'>&\260", "&lt;a b=&#39;&quot;&#39;&gt;&amp;°");
    assert_escaped(text_append_printable, "a\nb\033[2J\233", "a\\nb\\x1b[2J\\x9b");
    assert_escaped(text_append_csv, "temp+6h", "temp+6h");
    assert_escaped(text_append_csv, "a,\"b\"", "\"a,\"\"b\"\"\"");
    assert_escaped(text_append_csv, "=1+1", "'=1+1");
    assert_escaped(text_append_csv, "-2+3", "'-2+3");
    assert_escaped(text_append_csv, " @x", "\"' @x\"");
    assert_escaped(text_append_csv, "-3.5", "-3.5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slip_finds_its_name_and_a_stranger_none),
        cmocka_unit_test(any_bytes_become_utf8),
        cmocka_unit_test(text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
