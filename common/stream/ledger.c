#include "stream/ledger.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>

enum { LONGEST_LEAP_S = 62 * DAY_S, LONGEST_WILD_STEP_S = 2 * DAY_S };

/* Some 17,000 years either way: no sum of times overflows. */
#define TIME_LIMIT_S (INT64_C(1) << 39)

/* `month` counts from January of the year 0. */
static int64_t cycle_start_s(int64_t month, int billing_day)
{
    int64_t first[2];
    for (int i = 0; i < 2; i++) {
        int64_t year = floor_divide(month + i, 12);
        first[i] = days_from_date((struct date){(int)year, (int)(month + i - 12 * year) + 1, 1});
    }
    return MIN(first[0] + billing_day - 1, first[1] - 1) * DAY_S;
}

struct cycle cycle_at(int64_t time_s, int billing_day)
{
    struct date date = date_from_days(floor_divide(time_s, DAY_S));
    int64_t month = INT64_C(12) * date.year + date.month - 1;
    month -= time_s < cycle_start_s(month, billing_day);
    return (struct cycle){cycle_start_s(month, billing_day), cycle_start_s(month + 1, billing_day)};
}

static void believe(struct ledger *ledger, int64_t time_s, double spent_bytes)
{
    ledger->clock_s = ledger->joined_s = time_s;
    ledger->cycle = cycle_at(time_s, ledger->billing_day);
    ledger->spent_bytes = spent_bytes;
    ledger->rewound = false;
    ledger->earlier_bytes = ledger->doubtful_bytes = 0;
}

static void follow_wall(struct ledger *ledger, int64_t wall_s)
{
    bool leapt_again = ledger->rewound && wall_s - ledger->clock_s > LONGEST_WILD_STEP_S;
    ledger->elapsed_s += wall_s - ledger->clock_s;
    ledger->clock_s = wall_s;
    if (wall_s >= ledger->cycle.end_s) {
        double earlier_bytes = ledger->spent_bytes;
        believe(ledger, wall_s, leapt_again ? earlier_bytes : ledger->doubtful_bytes);
        ledger->earlier_bytes = earlier_bytes;
    }
    ledger->doubtful_bytes = 0;
}

static void count_wild_step(struct ledger *ledger, int64_t wall_s)
{
    int64_t step_s = wall_s - ledger->wall_s;
    if (step_s > 0 && step_s <= LONGEST_WILD_STEP_S) {
        ledger->clock_s += step_s;
        ledger->elapsed_s += step_s;
    }
    bool was_fast = wall_s < ledger->cycle.start_s && ledger->clock_s - wall_s <= LONGEST_LEAP_S;
    if (was_fast) {
        believe(ledger, wall_s, ledger->spent_bytes + ledger->earlier_bytes);
        ledger->rewound = true;
        ledger->joined_s = ledger->cycle.start_s;
    } else if (wall_s >= ledger->cycle.start_s && wall_s < ledger->cycle.end_s) {
        ledger->clock_s = wall_s; /* a step back within the cycle changes no bill */
        ledger->joined_s = MIN(ledger->joined_s, wall_s);
    } else if (ledger->clock_s >= ledger->cycle.end_s) {
        believe(ledger, wall_s, ledger->doubtful_bytes);
        ledger->joined_s = ledger->cycle.start_s;
    }
}

void ledger_advance(struct ledger *ledger, int64_t wall_s)
{
    wall_s = CLAMP(wall_s, -TIME_LIMIT_S, TIME_LIMIT_S);
    if (!ledger->started)
        believe(ledger, wall_s, 0);
    else if (wall_s >= ledger->clock_s && wall_s - ledger->clock_s <= LONGEST_LEAP_S)
        follow_wall(ledger, wall_s);
    else
        count_wild_step(ledger, wall_s);
    ledger->started = true;
    ledger->wall_s = wall_s;
}

void ledger_spend(struct ledger *ledger, double bytes)
{
    ledger->spent_bytes = fmax(ledger->spent_bytes + bytes, 0);
    if (ledger->clock_s != ledger->wall_s)
        ledger->doubtful_bytes = fmax(ledger->doubtful_bytes + bytes, 0);
}

void ledger_save(const struct ledger *ledger, struct buffer *out)
{
    buffer_put_varint(out, ledger->started);
    buffer_put_varint(out, ledger->rewound);
    const int64_t times_s[] = {ledger->wall_s, ledger->clock_s, ledger->elapsed_s, ledger->joined_s};
    for (size_t i = 0; i < COUNT_OF(times_s); i++)
        buffer_put_signed(out, times_s[i]);
    buffer_put_double(out, ledger->spent_bytes);
    buffer_put_double(out, ledger->earlier_bytes);
    buffer_put_double(out, ledger->doubtful_bytes);
}

bool ledger_restore(struct ledger *ledger, struct cursor *in)
{
    ledger->started = cursor_varint(in) != 0;
    ledger->rewound = cursor_varint(in) != 0;
    int64_t *times_s[] = {&ledger->wall_s, &ledger->clock_s, &ledger->elapsed_s, &ledger->joined_s};
    for (size_t i = 0; i < COUNT_OF(times_s); i++) {
        *times_s[i] = cursor_signed(in);
        if (*times_s[i] < -2 * TIME_LIMIT_S || *times_s[i] > 2 * TIME_LIMIT_S)
            return false;
    }
    double *bytes[] = {&ledger->spent_bytes, &ledger->earlier_bytes, &ledger->doubtful_bytes};
    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        *bytes[i] = cursor_double(in);
        if (!isfinite(*bytes[i]) || *bytes[i] < 0)
            return false;
    }
    ledger->cycle = cycle_at(ledger->clock_s, ledger->billing_day);
    ledger->joined_s = CLAMP(ledger->joined_s, ledger->cycle.start_s, ledger->clock_s);
    return !in->failed;
}
