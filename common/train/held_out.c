#include "train/held_out.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "model/target.h"
#include "train/loss.h"
#include "train/spread.h"

#include <math.h>
#include <stdlib.h>

enum { BATCHES = 24 };
#define PLAIN_STANDARD_ERRORS 1.7

float *held_out_predict(const struct network *network, const struct examples *examples)
{
    float *outputs = allocate(examples->held_out_count * network->shape.outputs, sizeof *outputs);
    descent_predict(network, examples->inputs, examples->held_out, examples->held_out_count, outputs);
    return outputs;
}

static double loss_of_span(const struct examples *examples, const float *outputs, size_t width,
                           struct span span)
{
    float deltas[MODEL_MAX_OUTPUTS];
    struct loss_sum sum = {0};
    for (size_t i = span.first; i < span.first + span.count; i++)
        loss_add(LOSS_LIKELIHOOD, examples, examples->held_out[i], outputs + i * width, width, 1, deltas,
                 &sum);
    return sum.count > 0 ? sum.sum / sum.count : NAN;
}

double held_out_loss(const struct examples *examples, const float *outputs, size_t width)
{
    return loss_of_span(examples, outputs, width, (struct span){0, examples->held_out_count});
}

/* The errors of neighbouring readings go together, so the gain's standard error is taken from long batches.
 */
bool held_out_plainly_better(const struct examples *examples, const struct network *network,
                             const struct network *other)
{
    const size_t width = network->shape.outputs;
    float *ours = held_out_predict(network, examples), *theirs = held_out_predict(other, examples);
    struct spread gains = {0};
    for (size_t i = 0; i < BATCHES; i++) {
        const struct span span = parallel_span(examples->held_out_count, BATCHES, i);
        spread_add(&gains,
                   loss_of_span(examples, theirs, width, span) - loss_of_span(examples, ours, width, span));
    }
    free(ours);
    free(theirs);
    return spread_mean(&gains) * sqrt((double)gains.count) > PLAIN_STANDARD_ERRORS * spread_deviation(&gains);
}
