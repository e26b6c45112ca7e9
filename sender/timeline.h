/* Decides from their times which rows are new readings. It trusts no clock but the data's own.
 *
 * It remembers the spans of time already covered, and a row inside one is a repeat. So a file that is read
 * again adds nothing, while a wild time covers only itself and blocks no later row. A row that goes back, or
 * leaps ahead by days, is held until the next one shows whether the clock really moved. */
#pragma once

#include "base/buffer.h"

enum { TIMELINE_SPANS = 32 };

struct timeline {
    int64_t step_s; /* the usual time between readings */
    struct span {
        int64_t from_s, to_s;
    } spans[TIMELINE_SPANS + 1]; /* in order */
    size_t span_count;
    int64_t last_s; /* of the last reading, if there is a span */
    bool holding;
    int64_t held_s;
};

enum timeline_fate { TIMELINE_NONE, TIMELINE_TAKE, TIMELINE_HOLD, TIMELINE_DROP };

/* Act on `held` first. */
struct timeline_verdict {
    enum timeline_fate held, row;
};

/* `now_s` only makes a very first row that is dated in the future wait for a second. */
struct timeline_verdict timeline_judge(struct timeline *timeline, int64_t time_s, int64_t now_s);

/* When no next row will come: whether to take the held row after all, which is so if it is neither going back
 * nor dated in the future. */
bool timeline_release(struct timeline *timeline, int64_t now_s);

void timeline_save(const struct timeline *timeline, struct buffer *out);

/* Keeps `step_s`. */
bool timeline_restore(struct timeline *timeline, struct cursor *in);
