#include "base/parallel.h"

#include "base/memory.h"
#include "support/check.h"

#include <pthread.h>
#include <unistd.h>

enum { JOBS = 7, ROUNDS = 2000 };

static void count_one(void *counts, size_t index)
{
    ((size_t *)counts)[index]++;
}

static void *run_rounds(void *counts)
{
    for (size_t round = 0; round < ROUNDS; round++)
        parallel_run(JOBS, count_one, counts);
    return NULL;
}

static void run_nested(void *counts, size_t index)
{
    run_rounds((size_t *)counts + index * JOBS);
}

static void assert_all_equal(const size_t *counts, size_t count, size_t expected)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(counts[i], expected);
}

TEST(every_job_runs_once_also_from_inside_a_job)
{
    size_t counts[3 * JOBS] = {0};
    parallel_run(0, count_one, counts);
    parallel_run(3, run_nested, counts);
    assert_all_equal(counts, COUNT_OF(counts), ROUNDS);
}

TEST(two_threads_may_call_at_once)
{
    size_t counts[2 * JOBS] = {0};
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, run_rounds, counts + JOBS), 0);
    run_rounds(counts);
    pthread_join(other, NULL);
    assert_all_equal(counts, COUNT_OF(counts), ROUNDS);
}

static void count_slowly(void *counts, size_t index)
{
    usleep(1000 * (unsigned)(index + 1));
    count_one(counts, index);
}

TEST(the_caller_waits_for_slow_jobs)
{
    size_t counts[4] = {0};
    for (size_t round = 1; round <= 3; round++) {
        parallel_run(COUNT_OF(counts), count_slowly, counts);
        assert_all_equal(counts, COUNT_OF(counts), round);
    }
}

TEST(spans_cover_the_items_evenly)
{
    for (size_t total = 0; total < 20; total++) {
        size_t next = 0;
        for (size_t i = 0; i < JOBS; i++) {
            const struct span span = parallel_span(total, JOBS, i);
            assert_int_equal(span.first, next);
            assert_in_range(span.count, total / JOBS, total / JOBS + 1);
            next += span.count;
        }
        assert_int_equal(next, total);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_runs_once_also_from_inside_a_job),
        cmocka_unit_test(two_threads_may_call_at_once),
        cmocka_unit_test(the_caller_waits_for_slow_jobs),
        cmocka_unit_test(spans_cover_the_items_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
