#include "stream/score.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>

#define MEMORY_DAYS 14.0
#define LEAST_DAYS 4.0

/* Seasons alone move a fortnight's figures a long way from the year's. */
#define HIGH_RMSE 1.6
#define HIGH_CROSS_ENTROPY 2.5
#define HIGH_BITS 2.5
#define LOW_BITS 0.2

static double additive(const struct model *model, double error)
{
    return model->class_count ? error : error * error;
}

static void add_error(struct error_sum *sum, const struct model *model, double error, double weight)
{
    double keep = 1 - 1 / MEMORY_DAYS;
    *sum = (struct error_sum){sum->sum * keep, sum->count * keep};
    if (isnan(error))
        return;
    sum->sum += weight * additive(model, error);
    sum->count += weight;
}

void score_trend_add_report(struct score_trend *trend, const struct model *model,
                            const struct score_report *report)
{
    double weight = (double)report->scored;
    trend->reports = trend->reports * (1 - 1 / MEMORY_DAYS) + (weight > 0);
    add_error(&trend->served, model, report->served_error, weight);
    add_error(&trend->model, model, report->model_error, weight);
    add_error(&trend->persistence, model, report->persistence_error, weight);
}

static double readings_a_day(const struct model *model)
{
    return model->cadence_s ? fmax((double)DAY_S / (double)model->cadence_s, 8) : SCORE_UNTIMED_DAY;
}

void score_trend_add_block(struct score_trend *trend, const struct model *model,
                           const struct block_summary *block)
{
    double readings = (double)block->readings, keep = exp(-readings / (MEMORY_DAYS * readings_a_day(model)));
    double rated_bits = rating_at(&model->rating, block->readings).payload_bits;
    trend->readings = trend->readings * keep + readings;
    trend->sharpened_readings = trend->sharpened_readings * keep + (block->sharp_bits > 0 ? readings : 0);
    trend->payload_bits = trend->payload_bits * keep + block->payload_bits - block->sharp_bits;
    trend->rated_bits = trend->rated_bits * keep + readings * rated_bits;
}

#define SAVED_FIGURES(trend)                                                                                 \
    {                                                                                                        \
        &(trend)->reports, &(trend)->served.sum, &(trend)->served.count, &(trend)->model.sum,                \
            &(trend)->model.count, &(trend)->persistence.sum, &(trend)->persistence.count,                   \
            &(trend)->readings, &(trend)->payload_bits, &(trend)->rated_bits, &(trend)->sharpened_readings   \
    }

void score_trend_save(const struct score_trend *trend, struct buffer *out)
{
    const double *figures[] = SAVED_FIGURES(trend);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_put_double(out, *figures[i]);
}

bool score_trend_restore(struct score_trend *trend, struct cursor *in)
{
    struct score_trend restored;
    double *figures[] = SAVED_FIGURES(&restored);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        *figures[i] = cursor_double(in);
        if (in->failed || !isfinite(*figures[i]))
            return false;
    }
    *trend = restored;
    return true;
}

static double mean_error(const struct model *model, struct error_sum sum)
{
    return sum.count > 0 ? model_error(model, sum) : NAN;
}

struct score_verdict score_judge(const struct score_trend *trend, const struct model *model)
{
    struct score_verdict verdict = {
        .served_error = mean_error(model, trend->served),
        .model_error = mean_error(model, trend->model),
        .persistence_error = mean_error(model, trend->persistence),
        .expected_error = model->rating.blocks[0].error,
        .bits_per_reading = trend->readings > 0 ? trend->payload_bits / trend->readings : NAN,
        .expected_bits_per_reading = trend->readings > 0 ? trend->rated_bits / trend->readings : NAN,
    };
    if (trend->reports >= LEAST_DAYS && trend->model.count > 0) {
        double limit = verdict.expected_error * (model->class_count ? HIGH_CROSS_ENTROPY : HIGH_RMSE);
        verdict.error_drift = verdict.model_error > limit ? DRIFT_HIGH : DRIFT_NONE;
    }
    if (trend->readings >= LEAST_DAYS * readings_a_day(model) && trend->rated_bits > 0) {
        double ratio = trend->payload_bits / trend->rated_bits;
        /* Sharpening says much of what the next block would have, so few bits after it mean nothing. */
        bool low = ratio < LOW_BITS && trend->sharpened_readings < 0.1 * trend->readings;
        verdict.bits_drift = ratio > HIGH_BITS ? DRIFT_HIGH : low ? DRIFT_LOW : DRIFT_NONE;
    }
    return verdict;
}

const char *drift_name(enum drift drift)
{
    static const char *const names[] = {"unknown", "none", "high", "low"};
    return names[drift];
}
