#include "report/tally.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_PROBABILITY 1e-9

struct tally tally_create(const struct model *model)
{
    return (struct tally){
        .model = model,
        .predictions = allocate(model->target_count * model->horizon_count, sizeof(struct error_sum)),
        .known = allocate(model->output_count, sizeof(float)),
    };
}

void tally_free(struct tally *tally)
{
    free(tally->predictions);
    free(tally->known);
    *tally = (struct tally){0};
}

static void add_numbers(struct error_sum *sum, const float *outputs, const float *truth, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        double miss = (double)outputs[i] - truth[i];
        sum->sum += miss * miss;
        sum->count++;
    }
}

static void add_class(struct tally *tally, struct error_sum *sum, const struct target *target,
                      const float *outputs, const float *truth)
{
    size_t right = target_likeliest(target, truth);
    sum->sum -= log2(fmax(outputs[right], LEAST_PROBABILITY));
    sum->count++;
    tally->hits += target_likeliest(target, outputs) == right;
    tally->calls++;
}

void tally_add(struct tally *tally, const float *outputs, const float *truth)
{
    const struct model *model = tally->model;
    for (size_t i = 0; i < model->output_count; i++)
        tally->known[i] = isnan(outputs[i]) ? NAN : truth[i];
    model_add_error(model, outputs, tally->known, &tally->total);

    struct error_sum *sum = tally->predictions;
    for (size_t first = 0; first < model->output_count; sum++) {
        const struct target *target = &model->targets[model->outputs[first].target];
        if (!isnan(tally->known[first]) && model->class_count)
            add_class(tally, sum, target, outputs + first, truth + first);
        else if (!isnan(tally->known[first]))
            add_numbers(sum, outputs + first, truth + first, target->width);
        first += target->width;
    }
}

static double error_of(const struct model *model, struct error_sum sum)
{
    return sum.count > 0 ? model_error(model, sum) : NAN;
}

double tally_error(const struct tally *tally)
{
    return error_of(tally->model, tally->total);
}

double tally_accuracy(const struct tally *tally)
{
    return tally->calls > 0 ? tally->hits / tally->calls : NAN;
}

double tally_error_at(const struct tally *tally, size_t target, size_t horizon)
{
    return error_of(tally->model, tally->predictions[target * tally->model->horizon_count + horizon]);
}

double tally_error_of_target(const struct tally *tally, size_t target)
{
    const struct error_sum *first = tally->predictions + target * tally->model->horizon_count;
    struct error_sum all = {0};
    for (size_t i = 0; i < tally->model->horizon_count; i++) {
        all.sum += first[i].sum;
        all.count += first[i].count;
    }
    return error_of(tally->model, all);
}
