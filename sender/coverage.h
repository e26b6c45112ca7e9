/* Decides from their times which rows are new readings. It trusts no clock but the data's own.
 *
 * It remembers the spans of time already covered, and a row inside one is a repeat. So a file that is read
 * again adds nothing, while a wild time covers only itself and blocks no later row. A row that goes back, or
 * leaps ahead by days, is held until the next one shows whether the clock really moved. */
#pragma once

#include "base/buffer.h"

enum { COVERAGE_SPANS = 32 };

struct coverage {
    int64_t step_s; /* the usual time between readings */
    struct span {
        int64_t from_s, to_s;
    } spans[COVERAGE_SPANS + 1]; /* in order */
    size_t span_count;
    int64_t last_s; /* of the last reading, if there is a span */
    bool holding;
    int64_t held_s;
};

enum coverage_fate { COVERAGE_NONE, COVERAGE_TAKE, COVERAGE_HOLD, COVERAGE_DROP };

/* Act on `held` first. */
struct coverage_verdict {
    enum coverage_fate held, row;
};

/* `now_s` only makes a very first row that is dated in the future wait for a second. */
struct coverage_verdict coverage_judge(struct coverage *coverage, int64_t time_s, int64_t now_s);

/* When no next row will come: whether to take the held row after all, which is so if it is neither going back
 * nor dated in the future. */
bool coverage_release(struct coverage *coverage, int64_t now_s);

void coverage_save(const struct coverage *coverage, struct buffer *out);

/* Keeps `step_s`. */
bool coverage_restore(struct coverage *coverage, struct cursor *in);
