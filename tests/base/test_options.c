#include "base/memory.h"
#include "base/options.h"
#include "support/check.h"
#include "support/process.h"
#include "support/scratch.h"

struct shared {
    double rate;
    struct text_list columns;
};

struct settings {
    const char *output;
    bool once, status;
    size_t block;
    int64_t offset, delay_s, budget_bytes;
    int link;
    size_t letters;
    struct shared shared;
};

static bool count_letters(const char *text, void *field, struct error *err)
{
    *(size_t *)field += strlen(text);
    return *text || FAIL(err, "no letters");
}

static const struct option_spec shared_specs[] = {
    {"rate", OPTION_REAL, offsetof(struct shared, rate), "R", "", .min = -1, .max = 1},
    {"column", OPTION_LIST, offsetof(struct shared, columns), "COL", ""},
    {0},
};

static const struct option_spec specs[] = {
    {"output", OPTION_TEXT, offsetof(struct settings, output), "FILE", "", .letter = 'o', .required = true},
    {"once", OPTION_FLAG, offsetof(struct settings, once), NULL, ""},
    {"status", OPTION_FLAG, offsetof(struct settings, status), NULL, "", .command_line_only = true},
    {"block", OPTION_SIZE, offsetof(struct settings, block), "N", "", .min = 1, .max = 4096},
    {"offset", OPTION_INTEGER, offsetof(struct settings, offset), "N", ""},
    {"max-delay", OPTION_DURATION, offsetof(struct settings, delay_s), "DURATION", "", .min = 60},
    {"budget", OPTION_BYTES, offsetof(struct settings, budget_bytes), "SIZE", ""},
    {"link", OPTION_CHOICE, offsetof(struct settings, link), "reconnect|open", ""},
    {"word", OPTION_CALLBACK, offsetof(struct settings, letters), "WORD", "", .parse = count_letters},
    {"Shared", OPTION_GROUP, offsetof(struct settings, shared), .group = shared_specs},
    {0},
};

static const struct usage usage = {"try", "DATA", "", "", specs, 1, 2, .config_file = true};

static bool parse(struct options *options, struct settings *settings, const char *const *arguments,
                  struct error *err)
{
    int count = 0;
    while (arguments[count])
        count++;
    *settings = (struct settings){.block = 16};
    return options_parse(options, &usage, settings, count, (char **)arguments, err);
}

static void assert_refused(const char *const *arguments, const char *part)
{
    struct options options;
    struct settings settings;
    struct error err;
    assert_fails(parse(&options, &settings, arguments, &err), &err, part);
    assert_int_equal(err.status, STATUS_USAGE);
}

TEST(every_type_is_read_before_or_after_operands)
{
    struct options options;
    struct settings settings;
    struct error err;
    assert_ok(parse(&options, &settings,
                    ARGUMENTS("try", "--once", "-", "-oout", "--max-delay=10min", "--rate", "-0.5",
                              "--column", "a,b", "--column", "c", "--link", "open", "--budget", "2kB",
                              "--word", "ab", "--word", "c", "--offset", "7", "--", "--block"),
                    &err),
              &err);
    assert_int_equal(options.operands.count, 2);
    assert_string_equal(options.operands.items[0], "-");
    assert_string_equal(options.operands.items[1], "--block");
    assert_string_equal(settings.output, "out");
    assert_true(settings.once && !settings.status && settings.block == 16 && settings.link == 1);
    assert_true(settings.delay_s == 600 && settings.budget_bytes == 2000 && settings.offset == 7);
    assert_true(settings.letters == 3 && settings.shared.rate == -0.5 && settings.shared.columns.count == 2);
    assert_string_equal(settings.shared.columns.items[0], "a,b");
    assert_true(options_given(&options, "rate") && !options_given(&options, "block"));
    options_free(&options);
}

TEST(mistakes_name_the_option_and_the_way_out)
{
    assert_refused(ARGUMENTS("try", "--blok", "3"), "did you mean --block?");
    assert_refused(ARGUMENTS("try", "-output", "x"), "did you mean --output?");
    assert_refused(ARGUMENTS("try", "--zebra=secret"), "unknown option --zebra; see `try --help`");
    assert_refused(ARGUMENTS("try", "--block"), "--block needs a value");
    assert_refused(ARGUMENTS("try", "-o", "--once"), "--output needs a value");
    assert_refused(ARGUMENTS("try", "--block", "0"), "--block: 0 is too small; the least is 1");
    assert_refused(ARGUMENTS("try", "--block", "4097"), "the most is 4096");
    assert_refused(ARGUMENTS("try", "--offset", "-1"), "the least is 0");
    assert_refused(ARGUMENTS("try", "--max-delay", "5s"), "the least is 1min");
    assert_refused(ARGUMENTS("try", "--rate", "nan"), "not a number");
    assert_refused(ARGUMENTS("try", "--link", "re"), "not one of reconnect|open");
    assert_refused(ARGUMENTS("try", "--column", "a", "--word", ""), "--word: no letters");
    assert_refused(ARGUMENTS("try", "a"), "--output FILE is required");
    assert_refused(ARGUMENTS("try", "-o", "x"), "too few arguments");
    assert_refused(ARGUMENTS("try", "-o", "x", "a", "b", "c"), "unexpected argument 'c'");
}

TEST(the_command_line_wins_over_the_config_file)
{
    const char *path = scratch_write(*state, "a.conf",
                                     "# comment\r\n[sender]\r\noutput = \"; x\"\r\n  once = yes ; why\r\n"
                                     "block = 5\ncolumn = a\ncolumn = b");
    struct options options;
    struct settings settings;
    struct error err;
    assert_ok(parse(&options, &settings, ARGUMENTS("try", "--block", "9", "--config", path, "a"), &err),
              &err);
    assert_string_equal(settings.output, scratch_path(*state, "; x"));
    assert_true(settings.once && settings.block == 9 && settings.shared.columns.count == 2);
    assert_true(options_given(&options, "once"));
    options_free(&options);

    assert_ok(parse(&options, &settings, ARGUMENTS("try", "--config", path, "a", "--column=z"), &err), &err);
    assert_true(settings.block == 5 && settings.shared.columns.count == 1);
    options_free(&options);
}

TEST(config_mistakes_give_file_and_line)
{
    static char long_line[10000] = "output = ";
    memset(long_line + 9, 'x', sizeof long_line - 10);
    const char *const cases[][2] = {
        {"\n\nmax_delay = 1h\n", "a.conf:3: unknown option 'max_delay'; did you mean 'max-delay'?"},
        {"once = yes\nblock = many\n", "a.conf:2: block: 'many' is not a whole number"},
        {"once\nblock = many\n", "a.conf:1: expected `name = value`"},
        {"block = 1\nblock = 2\n", "a.conf:2: block is already set on line 1"},
        {"status = yes\n", "a.conf:1: --status belongs on the command line"},
        {"output = ;\n", "a.conf:1: output has no value"},
        {long_line, "a.conf:1: the line is longer than"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(ARGUMENTS("try", "--config", scratch_write(*state, "a.conf", cases[i][0])),
                       cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_read_before_or_after_operands),
        cmocka_unit_test(mistakes_name_the_option_and_the_way_out),
        SCRATCH_TEST(the_command_line_wins_over_the_config_file),
        SCRATCH_TEST(config_mistakes_give_file_and_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
