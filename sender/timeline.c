#include "sender/timeline.h"

#include "base/memory.h"
#include "base/units.h"

#include <string.h>

enum {
    SEAM_STEPS = 6, /* a shorter gap is covered with the readings around it */
    LEAP_STEPS = 48,
    LEAP_LEAST_S = 2 * DAY_S,
};

static bool covers(const struct timeline *timeline, int64_t time_s)
{
    for (size_t i = 0; i < timeline->span_count; i++)
        if (timeline->spans[i].from_s <= time_s && time_s <= timeline->spans[i].to_s)
            return true;
    return false;
}

static void merge_with_next(struct timeline *timeline, size_t i)
{
    struct span *spans = timeline->spans;
    spans[i].to_s = spans[i + 1].to_s;
    memmove(spans + i + 1, spans + i + 2, (--timeline->span_count - i - 1) * sizeof *spans);
}

/* Closes the shortest gap, but never the one that the next readings will fall in. */
static void make_room(struct timeline *timeline)
{
    const struct span *spans = timeline->spans;
    size_t shortest = 0;
    int64_t shortest_s = INT64_MAX;
    for (size_t i = 0; i + 1 < timeline->span_count; i++) {
        int64_t gap_s = spans[i + 1].from_s - spans[i].to_s;
        if (gap_s < shortest_s && spans[i].to_s != timeline->last_s) {
            shortest = i;
            shortest_s = gap_s;
        }
    }
    merge_with_next(timeline, shortest);
}

static void take(struct timeline *timeline, int64_t time_s)
{
    struct span *spans = timeline->spans;
    size_t i = timeline->span_count;
    while (i > 0 && spans[i - 1].from_s > time_s)
        i--;
    timeline->last_s = time_s;
    if (i > 0 && time_s - spans[i - 1].to_s <= SEAM_STEPS * timeline->step_s) {
        spans[i - 1].to_s = time_s;
        return;
    }
    memmove(spans + i + 1, spans + i, (timeline->span_count++ - i) * sizeof *spans);
    spans[i] = (struct span){time_s, time_s};
    if (timeline->span_count > TIMELINE_SPANS)
        make_room(timeline);
}

static int64_t leap_s(const struct timeline *timeline)
{
    return MAX(LEAP_STEPS * timeline->step_s, LEAP_LEAST_S);
}

static bool held_goes_back(const struct timeline *timeline)
{
    return timeline->span_count > 0 && timeline->held_s < timeline->last_s;
}

static bool confirms_held(const struct timeline *timeline, int64_t time_s)
{
    if (time_s < timeline->held_s)
        return false;
    return !held_goes_back(timeline) ||
           (time_s < timeline->last_s && time_s - timeline->held_s <= leap_s(timeline));
}

static bool is_suspect(const struct timeline *timeline, int64_t time_s, int64_t now_s)
{
    if (timeline->span_count == 0)
        return time_s > now_s + DAY_S;
    return time_s < timeline->last_s || time_s - timeline->last_s > leap_s(timeline);
}

struct timeline_verdict timeline_judge(struct timeline *timeline, int64_t time_s, int64_t now_s)
{
    struct timeline_verdict verdict = {TIMELINE_NONE, TIMELINE_DROP};
    if (covers(timeline, time_s) || (timeline->holding && time_s == timeline->held_s))
        return verdict;
    if (timeline->holding) {
        verdict.held = confirms_held(timeline, time_s) ? TIMELINE_TAKE : TIMELINE_DROP;
        if (verdict.held == TIMELINE_TAKE)
            take(timeline, timeline->held_s);
    }
    timeline->holding = is_suspect(timeline, time_s, now_s);
    verdict.row = timeline->holding ? TIMELINE_HOLD : TIMELINE_TAKE;
    if (timeline->holding)
        timeline->held_s = time_s;
    else
        take(timeline, time_s);
    return verdict;
}

bool timeline_release(struct timeline *timeline, int64_t now_s)
{
    if (!timeline->holding || held_goes_back(timeline) || timeline->held_s > now_s + DAY_S)
        return false;
    timeline->holding = false;
    take(timeline, timeline->held_s);
    return true;
}

void timeline_save(const struct timeline *timeline, struct buffer *out)
{
    buffer_put_varint(out, timeline->span_count);
    for (size_t i = 0; i < timeline->span_count; i++) {
        buffer_put_signed(out, timeline->spans[i].from_s);
        buffer_put_signed(out, timeline->spans[i].to_s);
    }
    buffer_put_signed(out, timeline->last_s);
    buffer_put_varint(out, timeline->holding);
    buffer_put_signed(out, timeline->held_s);
}

bool timeline_restore(struct timeline *timeline, struct cursor *in)
{
    uint64_t count = cursor_varint(in);
    if (count > TIMELINE_SPANS)
        return false;
    timeline->span_count = (size_t)count;
    for (size_t i = 0; i < count; i++) {
        timeline->spans[i].from_s = cursor_signed(in);
        timeline->spans[i].to_s = cursor_signed(in);
    }
    timeline->last_s = cursor_signed(in);
    timeline->holding = cursor_varint(in) != 0;
    timeline->held_s = cursor_signed(in);
    return !in->failed;
}
