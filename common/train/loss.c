#include "train/loss.h"

#include "base/memory.h"
#include "nn/elementary.h"

#include <math.h>

VECTORISED static void add_squares(const float *restrict outputs, const float *restrict targets,
                                   const float *restrict weights, size_t width, float scale,
                                   float *restrict deltas, struct loss_sum *sum)
{
    float squares[NETWORK_MAX_WIDTH];
    uint32_t count = 0;
    *(floats *)(squares + WHOLE_LANES(width) - LANES) = (floats){0};
    for (size_t i = 0; i < width; i++) {
        const bool known = !isnan(targets[i]);
        const float error = known ? outputs[i] - targets[i] : 0,
                    weighted = weights ? weights[i] * error : error;
        squares[i] = weighted * error;
        deltas[i] = 2 * scale * weighted;
        count += known;
    }
    sum->sum += sum_of_vectors(squares, width);
    sum->count += count;
}

static size_t largest_but(const float *values, size_t count, size_t excluded)
{
    size_t best = excluded == 0;
    for (size_t i = best + 1; i < count; i++)
        if (i != excluded && values[i] > values[best])
            best = i;
    return best;
}

static float cross_entropy_bits(const float *logits, const float *targets, size_t count, float scale,
                                float *deltas)
{
    memcpy(deltas, logits, count * sizeof *deltas);
    network_softmax(deltas, count, count);
    /* Logarithms are taken from the logits, so that they stay exact where a probability underflows. */
    const size_t top = largest_but(logits, count, count);
    const float log_normaliser = logits[top] - elementary_log(deltas[top]);
    float nats = 0;
    for (size_t i = 0; i < count; i++) {
        nats += targets[i] * (log_normaliser - logits[i]);
        deltas[i] = scale * LOG2_E * (deltas[i] - targets[i]);
    }
    return nats * LOG2_E;
}

/* A tie counts as a mistake, or a perceptron that starts from zero would never move. */
static float margin_error(const float *scores, const float *targets, size_t count, float margin, float scale,
                          float *deltas)
{
    memset(deltas, 0, count * sizeof *deltas);
    if (count < 2)
        return 0;
    const size_t right = largest_but(targets, count, count), wrong = largest_but(scores, count, right);
    const float shortfall = margin + scores[wrong] - scores[right];
    if (shortfall < 0)
        return 0;
    deltas[wrong] = scale;
    deltas[right] = -scale;
    return shortfall;
}

void loss_add(enum loss loss, const struct examples *examples, size_t row, const float *outputs, size_t width,
              float scale, float *deltas, struct loss_sum *sum)
{
    const float *targets = examples->targets + row * width;
    const size_t run = examples->class_count;
    if (run == 0) {
        add_squares(outputs, targets, examples->output_weights, width, scale, deltas, sum);
        return;
    }
    for (size_t at = 0; at < width; at += run) {
        if (isnan(targets[at])) {
            memset(deltas + at, 0, run * sizeof *deltas);
            continue;
        }
        sum->count++;
        sum->sum += loss == LOSS_LIKELIHOOD
                        ? cross_entropy_bits(outputs + at, targets + at, run, scale, deltas + at)
                        : margin_error(outputs + at, targets + at, run, loss == LOSS_HINGE ? 1 : 0, scale,
                                       deltas + at);
    }
}

double loss_mean_count(const struct examples *examples, size_t width)
{
    size_t known = 0;
    for (size_t i = 0; i < examples->training_count; i++)
        for (size_t at = 0; at < width; at += MAX(examples->class_count, 1))
            known += !isnan(examples->targets[examples->training[i] * width + at]);
    return (double)MAX(known, 1) / (double)examples->training_count;
}
