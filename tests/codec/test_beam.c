#include "support/check.h"

#include "base/random.h"
#include "codec/beam.h"

#include <math.h>

enum { COUNT = 256 };

static void no_dropped_score_is_below_a_kept_one(void **state)
{
    (void)state;
    struct random rng = {1};
    struct cutoff cutoff = {1, 100};
    size_t kept_in_all = 0, room_in_all = 0;
    for (int round = 0; round < 500; round++) {
        float scores[COUNT], best, worst_kept = -INFINITY, lowest = INFINITY;
        for (size_t i = 0; i < COUNT; i++)
            scores[i] = i % 7 ? (float)random_normal(&rng) : INFINITY;
        const size_t width = 1 + random_below(&rng, 64);
        uint32_t places[64];
        const size_t kept = beam_select(scores, COUNT, width, &cutoff, places, &best);
        assert_in_range(kept, 1, width);
        for (size_t i = 0; i < kept; i++)
            worst_kept = fmaxf(worst_kept, scores[places[i]]);
        size_t as_good = 0;
        for (size_t i = 0; i < COUNT; i++) {
            as_good += scores[i] <= worst_kept;
            lowest = fminf(lowest, scores[i]);
        }
        assert_int_equal(as_good, kept);
        assert_true(best == lowest);
        kept_in_all += kept;
        room_in_all += width;
    }
    assert_true(4 * kept_in_all > 3 * room_in_all);
}

static void ties_and_nonsense_still_leave_a_path(void **state)
{
    (void)state;
    const float fills[] = {0, INFINITY, NAN};
    for (size_t fill = 0; fill < 3; fill++) {
        float scores[COUNT], best;
        uint32_t places[8];
        for (size_t i = 0; i < COUNT; i++)
            scores[i] = fills[fill];
        assert_in_range(beam_select(scores, COUNT, 8, &(struct cutoff){1, 10}, places, &best), 1, 8);
        assert_int_equal(places[0], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_dropped_score_is_below_a_kept_one),
        cmocka_unit_test(ties_and_nonsense_still_leave_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
