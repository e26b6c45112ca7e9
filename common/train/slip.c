/* The training loop: epochs, the learning rate, held-out rows and what is kept. A lone network is a slip
 * without a decoder. */
#include "train/slip.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "train/optimiser.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_LEARNING_RATE 0.002
#define WARM_UP_SHARE 0.03

enum { DEFAULT_BATCH = 128, BATCH_DIVISOR = 4, CALIBRATION_BATCHES = 8, STEPS_A_REPORT = 32 };

struct fit {
    const struct examples *examples;
    const struct slip_options *options;
    struct slip_options present; /* what the objective sees: α as far as it has risen */
    struct objective *objective;
    struct optimiser *optimiser;
    struct random rng;
    size_t *order, *held_out; /* shuffled, since the kernel bound takes a batch for a fair sample */
    size_t first_batch, batch;
};

/* Sums over batches. */
struct tally {
    struct loss_sum error;
    double bits, rows;
};

static void add_batch(struct tally *tally, struct batch_result result, size_t rows)
{
    tally->error.sum += result.error.sum;
    tally->error.count += result.error.count;
    tally->bits += result.bits * (double)rows;
    tally->rows += (double)rows;
}

static double mean_error(const struct tally *tally)
{
    return tally->error.count > 0 ? tally->error.sum / tally->error.count : NAN;
}

static double mean_bits(const struct tally *tally)
{
    return tally->rows > 0 ? tally->bits / tally->rows : NAN;
}

/* Batches are evened out, as a last one of a few rows would take a full step on a poor gradient. */
static size_t count_batches(size_t rows, size_t batch)
{
    return (rows + batch - 1) / batch;
}

static double learning_rate(const struct descent_options *options, double share_done)
{
    const double peak = options->learning_rate > 0 ? options->learning_rate : DEFAULT_LEARNING_RATE;
    if (options->constant_rate)
        return peak;
    return peak * fmin(share_done / WARM_UP_SHARE, 1) * (1 + cos(M_PI * share_done)) / 2;
}

static struct tally train_epoch(struct fit *fit, size_t number)
{
    const struct descent_options *options = &fit->options->descent;
    const size_t rows = fit->examples->training_count, batches = count_batches(rows, fit->batch);
    struct tally tally = {0};
    random_shuffle(&fit->rng, fit->order, rows);
    for (size_t i = 0; i < batches; i++) {
        const struct span span = parallel_span(rows, batches, i);
        const double share =
            ((double)(number - 1) + ((double)i + 0.5) / (double)batches) / (double)options->epochs;
        if (fit->options->warm_up_share > 0)
            fit->present.alpha = fit->options->alpha * fmin(share / fit->options->warm_up_share, 1);
        const struct batch_result result =
            objective_run(fit->objective, optimiser_slip(fit->optimiser), fit->order + span.first, span.count,
                          BATCH_TRAIN, random_next(&fit->rng));
        optimiser_step(fit->optimiser, fit->objective, result.noise_derivative,
                       learning_rate(options, share));
        add_batch(&tally, result, span.count);
        if (options->progress && i % STEPS_A_REPORT == 0)
            options->progress(options->context, share);
    }
    return tally;
}

/* Every epoch meets the same noise here, so that epochs are compared on their weights alone. */
static struct tally measure(struct fit *fit, const size_t *rows, size_t count, enum batch_use use)
{
    const size_t batches = count_batches(count, fit->first_batch);
    struct random rng = {~fit->options->descent.seed};
    struct tally tally = {0};
    for (size_t i = 0; i < batches; i++) {
        const struct span span = parallel_span(count, batches, i);
        add_batch(&tally,
                  objective_run(fit->objective, optimiser_slip(fit->optimiser), rows + span.first, span.count,
                                use, random_next(&rng)),
                  span.count);
    }
    return tally;
}

static struct epoch close_epoch(struct fit *fit, size_t number, struct tally training)
{
    const struct descent_options *options = &fit->options->descent;
    const struct slip *result = optimiser_slip(fit->optimiser);
    const struct tally held_out = measure(fit, fit->held_out, fit->examples->held_out_count, BATCH_MEASURE);
    struct epoch epoch = {
        .number = number,
        .batch = fit->batch,
        .network = result->encoder,
        .decoder = result->decoder,
        .training_error = mean_error(&training),
        .held_out_error = mean_error(&held_out),
        .training_bits = result->decoder ? mean_bits(&training) : NAN,
        .held_out_bits = result->decoder ? mean_bits(&held_out) : NAN,
        .noise = result->decoder ? result->noise : NAN,
        .gradient_ratio = NAN,
    };
    if (number > 0)
        optimiser_describe_gradients(fit->optimiser, &epoch);
    if (options->observe)
        options->observe(options->context, &epoch);
    return epoch;
}

static double held_out_objective(const struct fit *fit, const struct epoch *epoch)
{
    double derivative;
    return epoch->held_out_error +
           (epoch->decoder ? objective_penalty(fit->options, epoch->held_out_bits, &derivative) : 0);
}

static bool is_finite(const struct network *network)
{
    size_t finite = 0;
    for (size_t i = 0; i < network->parameter_count; i++)
        finite += fabsf(network->parameters[i]) < INFINITY;
    return finite == network->parameter_count;
}

static bool has_diverged(const struct slip *slip)
{
    return !is_finite(slip->encoder) ||
           (slip->decoder && !(is_finite(slip->decoder) && isfinite(slip->noise)));
}

static void keep(struct slip *kept, const struct slip *slip)
{
    memcpy(kept->encoder->parameters, slip->encoder->parameters,
           slip->encoder->parameter_count * sizeof(float));
    if (slip->decoder)
        memcpy(kept->decoder->parameters, slip->decoder->parameters,
               slip->decoder->parameter_count * sizeof(float));
    kept->noise = slip->noise;
}

static struct epoch run_epochs(struct fit *fit, struct slip *slip)
{
    const struct descent_options *options = &fit->options->descent;
    /* A sample of the training rows gives the starting error, and the bound its first h or prior. */
    const size_t sample = MIN(fit->examples->training_count, CALIBRATION_BATCHES * fit->batch);
    struct epoch kept = close_epoch(fit, 0, measure(fit, fit->order, sample, BATCH_CALIBRATE));
    const bool stops_early = options->patience > 0 && !isnan(kept.held_out_error);
    for (size_t number = 1; number <= options->epochs; number++) {
        const struct tally training = train_epoch(fit, number);
        if (has_diverged(optimiser_slip(fit->optimiser)))
            break;
        const struct epoch epoch = close_epoch(fit, number, training);
        const bool warming = (double)(number - 1) < fit->options->warm_up_share * (double)options->epochs;
        if (!stops_early || warming || held_out_objective(fit, &epoch) < held_out_objective(fit, &kept)) {
            keep(slip, optimiser_slip(fit->optimiser));
            kept = epoch;
        } else if (number - kept.number >= options->patience) {
            break;
        }
        if (options->batch_threshold > 0 && epoch.gradient_ratio > options->batch_threshold)
            fit->batch = MAX(fit->first_batch / BATCH_DIVISOR, 1);
    }
    kept.network = slip->encoder;
    kept.decoder = slip->decoder;
    return kept;
}

static size_t *shuffled(const size_t *rows, size_t count, struct random *rng)
{
    size_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = rows[i];
    random_shuffle(rng, order, count);
    return order;
}

static bool any_has_previous(const struct examples *examples, const size_t *previous)
{
    for (size_t i = 0; previous && i < examples->training_count; i++)
        if (previous[examples->training[i]] != SLIP_NO_ROW)
            return true;
    return false;
}

struct epoch slip_fit(struct slip *slip, const struct examples *examples, const struct slip_options *options)
{
    assert(examples->training_count > 0);
    const struct descent_options *descent = &options->descent;
    const size_t batch = MIN(descent->batch ? descent->batch : DEFAULT_BATCH, examples->training_count);
    struct fit fit = {
        .examples = examples,
        .options = options,
        .present = *options,
        .rng = {descent->seed},
        .first_batch = batch,
        .batch = batch,
    };
    if (!any_has_previous(examples, options->previous))
        fit.present.previous = NULL;
    fit.objective = objective_create(slip, examples, &fit.present, batch);
    fit.optimiser = optimiser_create(slip, descent);
    fit.order = shuffled(examples->training, examples->training_count, &fit.rng);
    fit.held_out = shuffled(examples->held_out, examples->held_out_count, &(struct random){descent->seed});
    const struct epoch kept = run_epochs(&fit, slip);
    if (descent->progress)
        descent->progress(descent->context, 1);
    free(fit.order);
    free(fit.held_out);
    optimiser_free(fit.optimiser);
    objective_free(fit.objective);
    return kept;
}
