#include "train/descent.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "train/blas.h"
#include "train/slip.h"

#include <string.h>

enum { ROWS_AT_ONCE = 256, MAX_PARTS = 8 };

struct epoch descent_fit(struct network *network, const struct examples *examples,
                         const struct descent_options *options)
{
    return slip_fit(&(struct slip){.encoder = network}, examples,
                    &(struct slip_options){.descent = *options});
}

struct prediction {
    const struct network *network;
    size_t layer;
    const float *inputs;
    const size_t *rows;
    size_t count, parts;
    float *results;
};

static void predict_part(void *context, size_t part)
{
    const struct prediction *job = context;
    const struct network_shape *shape = &job->network->shape;
    const struct span span = parallel_span(job->count, job->parts, part);
    struct pass *pass = pass_create(job->network, MIN(span.count, ROWS_AT_ONCE), blas_product());
    const bool hidden = job->layer < shape->hidden_count;
    const size_t width = hidden ? shape->hidden[job->layer] : shape->outputs;
    for (size_t first = span.first; first < span.first + span.count; first += ROWS_AT_ONCE) {
        const size_t count = MIN(span.first + span.count - first, ROWS_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            memcpy(pass->inputs + i * shape->inputs,
                   job->inputs + (job->rows ? job->rows[first + i] : first + i) * shape->inputs,
                   shape->inputs * sizeof(float));
        pass_forward(pass, count, 0, NULL);
        memcpy(job->results + first * width, hidden ? pass->hidden[job->layer] : pass->outputs,
               count * width * sizeof(float));
    }
    pass_free(pass);
}

void descent_activations(const struct network *network, size_t layer, const float *inputs, const size_t *rows,
                         size_t count, float *activations)
{
    struct prediction job = {network, layer, inputs, rows, count, CLAMP(count / ROWS_AT_ONCE, 1, MAX_PARTS),
                             NULL};
    job.results = activations;
    parallel_run(job.parts, predict_part, &job);
}

void descent_predict(const struct network *network, const float *inputs, const size_t *rows, size_t count,
                     float *outputs)
{
    descent_activations(network, network->shape.hidden_count, inputs, rows, count, outputs);
}
