#include "support/check.h"

#include "base/memory.h"
#include "base/random.h"
#include "codec/range_coder.h"
#include "codec/trellis.h"

#include <math.h>

/* Writes or reads a seeded mix of every kind of value, and asserts each. */
static void run_mix(struct range_coder *coder, uint64_t seed)
{
    struct random rng = {seed};
    uint16_t chance = 1000, longer[LENGTH_CHANCES];
    for (size_t i = 0; i < LENGTH_CHANCES; i++)
        longer[i] = 30000;
    const bool hide = range_is_reading(coder);
    for (size_t left = random_below(&rng, 60); left; left--) {
        uint32_t weights[9];
        for (size_t i = 0; i < COUNT_OF(weights); i++)
            weights[i] = 1U << random_below(&rng, 29);
        const size_t symbol = random_below(&rng, COUNT_OF(weights));
        const int64_t value =
            (int64_t)(random_next(&rng) >> 17 >> random_below(&rng, 48)) * (left % 2 ? 1 : -1);
        const int64_t given = hide ? 0 : value;
        switch (random_below(&rng, 6)) {
        case 0:
            assert_int_equal(range_code_symbol(coder, weights, COUNT_OF(weights), hide ? 0 : symbol), symbol);
            break;
        case 1:
            assert_int_equal(range_code_adaptive(coder, &chance, given > 0), value > 0);
            break;
        case 2:
            assert_int_equal(range_code_bits(coder, 64, (uint64_t)given), (uint64_t)value);
            break;
        case 3:
            assert_int_equal(range_code_small(coder, given), value);
            break;
        case 4:
            assert_int_equal(range_code_large(coder, given), value);
            break;
        default:
            assert_int_equal(range_code_usual(coder, longer, given), value);
        }
    }
}

static void seeded_mixes_come_back_in_under_a_byte_over_their_length(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct buffer out = {0};
        buffer_append_text(&out, "\xff");
        struct range_coder writer = range_writer(&out);
        run_mix(&writer, seed);
        const double bits = range_bits(&writer);
        range_finish(&writer);
        assert_int_equal(out.bytes[0], 0xff);
        assert_true(8 * (double)(out.size - 1) <= bits + 8);
        struct range_coder reader = range_reader(out.bytes + 1, out.size - 1);
        run_mix(&reader, seed);
        assert_true(range_finish(&reader));
        buffer_free(&out);
    }
}

static void symbols_cost_their_information(void **state)
{
    (void)state;
    const uint32_t weights[] = {60000, 5000, 535, 1};
    struct random rng = {1};
    struct buffer out = {0};
    struct range_coder writer = range_writer(&out);
    double ideal = 0;
    for (int i = 0; i < 20000; i++) {
        const size_t symbol = random_below(&rng, 10) ? 0 : random_below(&rng, 4);
        ideal -= log2(weights[symbol] / 65536.0);
        range_code_symbol(&writer, weights, COUNT_OF(weights), symbol);
    }
    assert_true(fabs(range_bits(&writer) - ideal) < 0.01);
    range_finish(&writer);
    assert_true(fabs(8 * (double)out.size - ideal) <= 8);
    buffer_free(&out);
}

static void bytes_after_the_ending_are_noticed(void **state)
{
    (void)state;
    const uint8_t bytes[] = {0x80, 1, 1};
    struct range_coder reader = range_reader(bytes, sizeof bytes);
    range_code_bits(&reader, 3, 0);
    assert_false(range_finish(&reader));
}

static void tokens_cover_every_magnitude_once(void **state)
{
    (void)state;
    for (unsigned magnitude = 0; magnitude < trellis_least_magnitude(TRELLIS_MAX_TOKENS); magnitude++) {
        const unsigned token = trellis_token(magnitude), least = trellis_least_magnitude(token);
        assert_in_range(magnitude, least, least + (1U << trellis_plain_bits(token)) - 1);
        assert_int_equal(least + (1U << trellis_plain_bits(token)), trellis_least_magnitude(token + 1));
        assert_true(magnitude <= INT16_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_mixes_come_back_in_under_a_byte_over_their_length),
        cmocka_unit_test(symbols_cost_their_information),
        cmocka_unit_test(bytes_after_the_ending_are_noticed),
        cmocka_unit_test(tokens_cover_every_magnitude_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
