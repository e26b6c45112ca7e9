#include "sender/coverage.h"

#include "base/memory.h"
#include "base/units.h"

#include <string.h>

enum {
    SEAM_STEPS = 6, /* a shorter gap is covered with the readings around it */
    LEAP_STEPS = 48,
    LEAP_LEAST_S = 2 * DAY_S,
};

static bool covers(const struct coverage *coverage, int64_t time_s)
{
    for (size_t i = 0; i < coverage->span_count; i++)
        if (coverage->spans[i].from_s <= time_s && time_s <= coverage->spans[i].to_s)
            return true;
    return false;
}

static void merge_with_next(struct coverage *coverage, size_t i)
{
    struct span *spans = coverage->spans;
    spans[i].to_s = spans[i + 1].to_s;
    memmove(spans + i + 1, spans + i + 2, (--coverage->span_count - i - 1) * sizeof *spans);
}

/* Closes the shortest gap, but never the one that the next readings will fall in. */
static void make_room(struct coverage *coverage)
{
    const struct span *spans = coverage->spans;
    size_t shortest = 0;
    int64_t shortest_s = INT64_MAX;
    for (size_t i = 0; i + 1 < coverage->span_count; i++) {
        int64_t gap_s = spans[i + 1].from_s - spans[i].to_s;
        if (gap_s < shortest_s && spans[i].to_s != coverage->last_s) {
            shortest = i;
            shortest_s = gap_s;
        }
    }
    merge_with_next(coverage, shortest);
}

static void take(struct coverage *coverage, int64_t time_s)
{
    struct span *spans = coverage->spans;
    size_t i = coverage->span_count;
    while (i > 0 && spans[i - 1].from_s > time_s)
        i--;
    coverage->last_s = time_s;
    if (i > 0 && time_s - spans[i - 1].to_s <= SEAM_STEPS * coverage->step_s) {
        spans[i - 1].to_s = time_s;
        return;
    }
    memmove(spans + i + 1, spans + i, (coverage->span_count++ - i) * sizeof *spans);
    spans[i] = (struct span){time_s, time_s};
    if (coverage->span_count > COVERAGE_SPANS)
        make_room(coverage);
}

static int64_t leap_s(const struct coverage *coverage)
{
    return MAX(LEAP_STEPS * coverage->step_s, LEAP_LEAST_S);
}

static bool held_goes_back(const struct coverage *coverage)
{
    return coverage->span_count > 0 && coverage->held_s < coverage->last_s;
}

static bool confirms_held(const struct coverage *coverage, int64_t time_s)
{
    if (time_s < coverage->held_s)
        return false;
    return !held_goes_back(coverage) ||
           (time_s < coverage->last_s && time_s - coverage->held_s <= leap_s(coverage));
}

static bool is_suspect(const struct coverage *coverage, int64_t time_s, int64_t now_s)
{
    if (coverage->span_count == 0)
        return time_s > now_s + DAY_S;
    return time_s < coverage->last_s || time_s - coverage->last_s > leap_s(coverage);
}

struct coverage_verdict coverage_judge(struct coverage *coverage, int64_t time_s, int64_t now_s)
{
    struct coverage_verdict verdict = {COVERAGE_NONE, COVERAGE_DROP};
    if (covers(coverage, time_s) || (coverage->holding && time_s == coverage->held_s))
        return verdict;
    if (coverage->holding) {
        verdict.held = confirms_held(coverage, time_s) ? COVERAGE_TAKE : COVERAGE_DROP;
        if (verdict.held == COVERAGE_TAKE)
            take(coverage, coverage->held_s);
    }
    coverage->holding = is_suspect(coverage, time_s, now_s);
    verdict.row = coverage->holding ? COVERAGE_HOLD : COVERAGE_TAKE;
    if (coverage->holding)
        coverage->held_s = time_s;
    else
        take(coverage, time_s);
    return verdict;
}

bool coverage_release(struct coverage *coverage, int64_t now_s)
{
    if (!coverage->holding || held_goes_back(coverage) || coverage->held_s > now_s + DAY_S)
        return false;
    coverage->holding = false;
    take(coverage, coverage->held_s);
    return true;
}

void coverage_save(const struct coverage *coverage, struct buffer *out)
{
    buffer_put_varint(out, coverage->span_count);
    for (size_t i = 0; i < coverage->span_count; i++) {
        buffer_put_signed(out, coverage->spans[i].from_s);
        buffer_put_signed(out, coverage->spans[i].to_s);
    }
    buffer_put_signed(out, coverage->last_s);
    buffer_put_varint(out, coverage->holding);
    buffer_put_signed(out, coverage->held_s);
}

bool coverage_restore(struct coverage *coverage, struct cursor *in)
{
    uint64_t count = cursor_varint(in);
    if (count > COVERAGE_SPANS)
        return false;
    coverage->span_count = (size_t)count;
    for (size_t i = 0; i < count; i++) {
        coverage->spans[i].from_s = cursor_signed(in);
        coverage->spans[i].to_s = cursor_signed(in);
    }
    coverage->last_s = cursor_signed(in);
    coverage->holding = cursor_varint(in) != 0;
    coverage->held_s = cursor_signed(in);
    return !in->failed;
}
