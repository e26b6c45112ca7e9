#include "stream/replay.h"

#include "base/memory.h"
#include "base/units.h"
#include "stream/score.h"

#include <stdlib.h>

struct replay {
    struct rule rule;
    struct budget *budget;
    struct sending *sending;
    replay_closer *close;
    void *context;
    struct link_cost cost;
    bool timed, started, connected;
    int64_t now_s, scored_s;
};

struct replay *replay_create(const struct model *model, const struct rule *rule, struct sending *sending,
                             replay_closer *close, void *context)
{
    struct replay *replay = allocate(1, sizeof *replay);
    *replay = (struct replay){*rule, .sending = sending, .close = close, .context = context};
    replay->timed = model->cadence_s > 0;
    if (!replay->timed)
        replay->rule.max_delay_s = 0;
    replay->budget = budget_create(model, &replay->rule);
    return replay;
}

void replay_free(struct replay *replay)
{
    if (replay)
        budget_free(replay->budget);
    free(replay);
}

static void book(struct replay *replay, struct link_cost cost)
{
    link_cost_add(&replay->cost, cost);
    budget_spend(replay->budget, link_cost_total(cost), replay->now_s);
}

static void deliver(struct replay *replay, const struct block_summary *block)
{
    if (replay->rule.link == LINK_OPEN && !replay->connected)
        book(replay, link_cost_of_connection());
    replay->connected = true;
    book(replay, link_cost_of_block(replay->rule.link, block));
    if (block && replay->timed && replay->now_s - replay->scored_s >= DAY_S) {
        book(replay, link_cost_of_score(SCORE_USUAL_BYTES));
        replay->scored_s = replay->now_s;
    }
    budget_delivered(replay->budget, replay->now_s);
}

static void close_block(struct replay *replay)
{
    struct block_summary block = replay->close(replay->context, replay->sending);
    budget_closed(replay->budget, replay->now_s);
    deliver(replay, &block);
}

static void run_timers_before(struct replay *replay, int64_t time_s)
{
    if (replay->rule.cap_bytes == 0 && replay->rule.max_delay_s == 0)
        return;
    int64_t end_s = MIN(time_s, replay->now_s + REPLAY_LONGEST_GAP_S);
    while ((replay->now_s += budget_wake_s(replay->budget, replay->now_s)) < end_s) {
        if (budget_overdue(replay->budget, replay->sending, replay->now_s))
            close_block(replay);
        else if (budget_call_due(replay->budget, replay->now_s))
            deliver(replay, NULL);
    }
}

void replay_add(struct replay *replay, int64_t time_s, const double *values)
{
    if (replay->started)
        run_timers_before(replay, time_s);
    else
        replay->scored_s = time_s;
    replay->started = true;
    replay->now_s = time_s;
    sending_add(replay->sending, time_s, values);
    if (budget_reading(replay->budget, replay->sending, time_s, false, time_s))
        close_block(replay);
}

void replay_finish(struct replay *replay)
{
    if (sending_pending(replay->sending) > 0)
        close_block(replay);
}

struct link_cost replay_cost(const struct replay *replay)
{
    return replay->cost;
}
