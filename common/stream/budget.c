#include "stream/budget.h"

#include "base/memory.h"
#include "base/units.h"
#include "stream/ledger.h"

#include <math.h>
#include <stdlib.h>

enum { BUDGET_VERSION = 1 };

#define STORM_RESERVE 0.05 /* of the cap, kept out of the pace and released as the cycle ends */
#define RETRY_BURST 0.05   /* of the cap, which an outage may use at once; then it gets the usual pace */
#define PRICE_MEMORY 40.0  /* blocks */
#define PRICE_GAIN 1.5     /* the price rises with the wanted wait to this power */
#define COST_MEMORY 4.0    /* deliveries */
#define AGE_POWER 0.25     /* in restless weather a drift is soon outdated, so the same drift is worth less */

/* Times are the ledger's elapsed_s. */
struct pacing {
    int64_t opened_s;    /* the open block's first reading came */
    int64_t closed_s;    /* the last block was closed */
    int64_t heard_s;     /* that, or the last delivery */
    int64_t unsettled_s; /* the first of `unsettled_bytes` was spent */
    int64_t spent_s;     /* and the last */
    bool open, ever_closed;
    double unsettled_bytes, unsettled_blocks; /* since the last delivery */
    double delivery_bytes;
    /* Recent blocks were closed at about this price, after about this wait. */
    double priced_blocks, log_price, wait_s;
    double worth; /* of closing the block at the newest reading */
};

struct budget {
    const struct model *model;
    struct rule rule;
    struct ledger ledger;
    struct pacing state;
    struct serving *preview; /* these are scratch */
    float *served, *fresh;
};

struct budget *budget_create(const struct model *model, const struct rule *rule)
{
    struct budget *budget = allocate(1, sizeof *budget);
    budget->model = model;
    budget->rule = *rule;
    budget->ledger.billing_day = MAX(rule->billing_day, 1);
    budget->state.delivery_bytes = rule_delivery_bytes(rule->link);
    budget->preview = serving_create(model);
    budget->served = allocate(model->output_count, sizeof(float));
    budget->fresh = allocate(model->output_count, sizeof(float));
    return budget;
}

void budget_free(struct budget *budget)
{
    if (!budget)
        return;
    serving_free(budget->preview);
    free(budget->served);
    free(budget->fresh);
    free(budget);
}

static bool capped(const struct budget *budget)
{
    return budget->rule.cap_bytes > 0;
}

static double left_s(const struct budget *budget)
{
    return fmax((double)(budget->ledger.cycle.end_s - budget->ledger.clock_s), 1);
}

static double left_bytes(const struct budget *budget)
{
    return fmax(budget->rule.cap_bytes - budget->ledger.spent_bytes, 0);
}

/* A short cycle is paced as if it had 30 days, so that any long run keeps to the cap in 30 days too. */
static double pace_bytes_per_s(const struct budget *budget)
{
    struct cycle cycle = budget->ledger.cycle;
    return budget->rule.cap_bytes / (double)MAX(cycle.end_s - cycle.start_s, MONTH_S);
}

/* What the pace leaves for the rest of the cycle. A station that joins late gets its share of the days. */
static double planned_bytes(const struct budget *budget)
{
    const struct ledger *ledger = &budget->ledger;
    return pace_bytes_per_s(budget) * (double)(ledger->cycle.end_s - ledger->joined_s) - ledger->spent_bytes;
}

/* The mean wait between blocks that would spend the plan, less the reserve, just as the cycle ends. */
static double wanted_wait_s(const struct budget *budget)
{
    double reserve = STORM_RESERVE * pace_bytes_per_s(budget) * fmin(MONTH_S, 4 * left_s(budget));
    double deliveries = (planned_bytes(budget) - reserve) / budget->state.delivery_bytes;
    return left_s(budget) / fmax(deliveries, 0.5);
}

/* Whether a delivery now leaves enough for the daily calls and, in case it was the last, a connection. */
static bool can_afford_extra(const struct budget *budget)
{
    double deliveries = 1 + floor(left_s(budget) / DAY_S);
    double needed = deliveries * budget->state.delivery_bytes;
    return planned_bytes(budget) >= needed &&
           left_bytes(budget) >= needed + rule_delivery_bytes(LINK_RECONNECT);
}

/* A day, unless the link has turned out too dear for that: then what is left is spread evenly. */
static int64_t call_due_s(const struct budget *budget)
{
    double calls = floor(left_bytes(budget) / budget->state.delivery_bytes);
    double until_end_s = left_s(budget) + (double)(budget->ledger.elapsed_s - budget->state.heard_s);
    return budget->state.heard_s + (int64_t)fmax(DAY_S, until_end_s / (calls + 1));
}

/* A --max-delay that the budget cannot pay for becomes the shortest timetable that it can. */
static bool on_timetable(const struct budget *budget)
{
    int64_t delay_s = budget->rule.max_delay_s;
    return capped(budget) && delay_s && (double)(delay_s + budget->model->cadence_s) < wanted_wait_s(budget);
}

static int64_t block_due_s(const struct budget *budget)
{
    int64_t due_s = capped(budget) ? call_due_s(budget) : INT64_MAX;
    if (!budget->rule.max_delay_s || (capped(budget) && !can_afford_extra(budget)))
        return due_s;
    int64_t delayed_s = budget->state.opened_s + budget->rule.max_delay_s;
    if (on_timetable(budget))
        delayed_s = MAX(delayed_s, budget->state.closed_s + (int64_t)wanted_wait_s(budget));
    return MIN(due_s, delayed_s);
}

/* The error that the wait adds: a mean square, or for classes the Kullback-Leibler divergence. */
static double drift(struct budget *budget, const struct sending *sending, int64_t time_s)
{
    const struct model *model = budget->model;
    sending_preview(sending, budget->preview);
    serving_forecast(sending_mirror(sending), time_s, budget->served, NULL);
    serving_predict(budget->preview, budget->fresh);
    struct error_sum served = {0}, fresh = {0};
    model_add_error(model, budget->served, budget->fresh, &served);
    model_add_error(model, budget->fresh, budget->fresh, &fresh);
    return served.count > 0 ? fmax(served.sum - fresh.sum, 0) / served.count : 0;
}

static double waited_s(const struct budget *budget)
{
    return fmax((double)(budget->ledger.elapsed_s - budget->state.closed_s), 1);
}

static double log_price(const struct budget *budget)
{
    return budget->state.log_price + PRICE_GAIN * log(wanted_wait_s(budget) / budget->state.wait_s);
}

static bool worth_its_bytes(const struct budget *budget)
{
    if (!can_afford_extra(budget) || on_timetable(budget))
        return false;
    if (wanted_wait_s(budget) <= fmin((double)budget->model->cadence_s, waited_s(budget)))
        return true;
    if (budget->state.priced_blocks == 0)
        return waited_s(budget) >= wanted_wait_s(budget);
    return budget->state.worth > exp(log_price(budget));
}

/* Under a budget the headers cost far more than making the last reading, the one that is served, exact. */
static bool decide_to_close(const struct budget *budget, struct sending *sending)
{
    if (capped(budget))
        sending_sharpen(sending);
    return true;
}

bool budget_reading(struct budget *budget, struct sending *sending, int64_t time_s, bool backlog,
                    int64_t now_s)
{
    struct pacing *state = &budget->state;
    ledger_advance(&budget->ledger, now_s);
    if (!state->open)
        state->opened_s = budget->ledger.elapsed_s;
    state->open = true;
    state->worth = 0;

    if (sending_full(sending))
        return true;
    if (!capped(budget))
        return sending_pending(sending) >= budget->rule.block || budget_overdue(budget, sending, now_s);
    if (backlog)
        return false;
    if (!state->ever_closed || !serving_started(sending_mirror(sending)))
        return decide_to_close(budget, sending);
    state->worth = drift(budget, sending, time_s) * pow(waited_s(budget) / HOUR_S, AGE_POWER);
    return budget_overdue(budget, sending, now_s) ||
           (worth_its_bytes(budget) && decide_to_close(budget, sending));
}

bool budget_overdue(struct budget *budget, struct sending *sending, int64_t now_s)
{
    ledger_advance(&budget->ledger, now_s);
    if (sending_pending(sending) == 0)
        return false;
    bool due =
        budget->ledger.elapsed_s >= block_due_s(budget) || (capped(budget) && !budget->state.ever_closed);
    return due && decide_to_close(budget, sending);
}

bool budget_call_due(struct budget *budget, int64_t now_s)
{
    ledger_advance(&budget->ledger, now_s);
    return capped(budget) && budget->ledger.elapsed_s >= call_due_s(budget);
}

/* When failed attempts will be back within their share. One a day is always allowed. */
static int64_t retry_due_s(const struct budget *budget)
{
    double burst = fmax(RETRY_BURST * budget->rule.cap_bytes, 2 * rule_delivery_bytes(LINK_RECONNECT));
    double excess = fmax(budget->state.unsettled_bytes - burst, 0);
    double repaid_s = (double)budget->state.unsettled_s + ceil(excess / pace_bytes_per_s(budget));
    return (int64_t)fmin(repaid_s, (double)(budget->state.spent_s + DAY_S));
}

int64_t budget_wake_s(struct budget *budget, int64_t now_s)
{
    ledger_advance(&budget->ledger, now_s);
    int64_t elapsed_s = budget->ledger.elapsed_s, wake_s = MIN(HOUR_S, (int64_t)left_s(budget));
    const int64_t due_s[] = {
        budget->state.open ? block_due_s(budget) : 0,
        capped(budget) ? call_due_s(budget) : 0,
        capped(budget) ? retry_due_s(budget) : 0,
    };
    for (size_t i = 0; i < COUNT_OF(due_s); i++)
        if (due_s[i] > elapsed_s)
            wake_s = MIN(wake_s, due_s[i] - elapsed_s);
    return wake_s;
}

/* The price in force and the wait that it gave join the running means. The price is tied to the block's
 * worth, so that it cannot run away while something else closes the blocks. */
static void learn_price(struct budget *budget)
{
    struct pacing *state = &budget->state;
    double log_worth = log(state->worth), tether = log(20);
    double sample = state->priced_blocks > 0 ? log_price(budget) : log_worth;
    sample = CLAMP(sample, log_worth - tether, log_worth + tether);
    state->priced_blocks = fmin(state->priced_blocks + 1, PRICE_MEMORY);
    state->log_price += (sample - state->log_price) / state->priced_blocks;
    state->wait_s += (fmin(waited_s(budget), 2 * DAY_S) - state->wait_s) / state->priced_blocks;
}

void budget_closed(struct budget *budget, int64_t now_s)
{
    struct pacing *state = &budget->state;
    ledger_advance(&budget->ledger, now_s);
    if (state->worth > 0 && isfinite(state->worth))
        learn_price(budget);
    state->closed_s = state->heard_s = budget->ledger.elapsed_s;
    state->open = false;
    state->ever_closed = true;
    state->worth = 0;
    state->unsettled_blocks++;
}

double budget_allowance(struct budget *budget, int64_t now_s)
{
    ledger_advance(&budget->ledger, now_s);
    return capped(budget) ? left_bytes(budget) : INFINITY;
}

bool budget_may_connect(struct budget *budget, int64_t now_s)
{
    if (budget_allowance(budget, now_s) < rule_delivery_bytes(LINK_RECONNECT))
        return false;
    return !capped(budget) || budget->ledger.elapsed_s >= retry_due_s(budget);
}

void budget_spend(struct budget *budget, double bytes, int64_t now_s)
{
    struct pacing *state = &budget->state;
    ledger_advance(&budget->ledger, now_s);
    ledger_spend(&budget->ledger, bytes);
    if (state->unsettled_bytes <= 0)
        state->unsettled_s = budget->ledger.elapsed_s;
    state->unsettled_bytes += bytes;
    if (bytes > 0)
        state->spent_s = budget->ledger.elapsed_s;
}

void budget_delivered(struct budget *budget, int64_t now_s)
{
    struct pacing *state = &budget->state;
    ledger_advance(&budget->ledger, now_s);
    if (state->unsettled_bytes > 0) {
        /* One outage or backlog says little about the next delivery. */
        double usual = state->delivery_bytes,
               each = state->unsettled_bytes / fmax(state->unsettled_blocks, 1);
        state->delivery_bytes = fmax(usual + (fmin(each, 3 * usual) - usual) / COST_MEMORY, 1);
    }
    state->unsettled_bytes = state->unsettled_blocks = 0;
    state->heard_s = budget->ledger.elapsed_s;
}

struct budget_status budget_status(struct budget *budget, int64_t now_s)
{
    ledger_advance(&budget->ledger, now_s);
    return (struct budget_status){budget->ledger.spent_bytes, budget->rule.cap_bytes,
                                  budget->state.delivery_bytes, budget->ledger.cycle.start_s,
                                  budget->ledger.cycle.end_s};
}

#define SAVED_TIMES(state)                                                                                   \
    {                                                                                                        \
        &(state).opened_s, &(state).closed_s, &(state).heard_s, &(state).unsettled_s, &(state).spent_s       \
    }
#define SAVED_REALS(state)                                                                                   \
    {                                                                                                        \
        &(state).unsettled_bytes, &(state).unsettled_blocks, &(state).delivery_bytes,                        \
            &(state).priced_blocks, &(state).log_price, &(state).wait_s, &(state).worth                      \
    }

void budget_save(const struct budget *budget, struct buffer *out)
{
    buffer_put_varint(out, BUDGET_VERSION);
    buffer_put_varint(out, budget->model->id);
    ledger_save(&budget->ledger, out);
    buffer_put_varint(out, budget->state.open);
    buffer_put_varint(out, budget->state.ever_closed);
    const int64_t *times_s[] = SAVED_TIMES(budget->state);
    for (size_t i = 0; i < COUNT_OF(times_s); i++)
        buffer_put_signed(out, *times_s[i]);
    const double *reals[] = SAVED_REALS(budget->state);
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        buffer_put_double(out, *reals[i]);
}

static bool restore_state(struct pacing *state, int64_t elapsed_s, struct cursor *in)
{
    bool sound = true;
    state->open = cursor_varint(in) != 0;
    state->ever_closed = cursor_varint(in) != 0;
    int64_t *times_s[] = SAVED_TIMES(*state);
    for (size_t i = 0; i < COUNT_OF(times_s); i++) {
        *times_s[i] = cursor_signed(in);
        sound &= *times_s[i] >= 0 && *times_s[i] <= elapsed_s;
    }
    double *reals[] = SAVED_REALS(*state);
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        *reals[i] = cursor_double(in);
        sound &= fabs(*reals[i]) < 1e15 || (reals[i] == &state->worth && isfinite(state->worth));
    }
    return sound && state->delivery_bytes >= 1 && state->priced_blocks >= 0 && !in->failed && in->left == 0;
}

bool budget_restore(struct budget *budget, const uint8_t *bytes, size_t size, struct error *err)
{
    struct cursor in = {bytes, size, false};
    if (cursor_varint(&in) > BUDGET_VERSION)
        return FAIL(err, "the saved budget is from a later version of Slipcast; upgrade this one");
    uint64_t model_id = cursor_varint(&in);
    struct ledger ledger = budget->ledger;
    struct pacing state = {0};
    if (!ledger_restore(&ledger, &in) || !restore_state(&state, ledger.elapsed_s, &in))
        return FAIL(err, "the saved budget is damaged");
    if (model_id != budget->model->id)
        state.priced_blocks = state.worth = 0; /* prices are in the model's units */
    budget->ledger = ledger;
    budget->state = state;
    return true;
}
