#include "report/marks.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_PROBABILITY 1e-9

struct marks marks_create(const struct model *model)
{
    return (struct marks){
        .model = model,
        .predictions = allocate(model->target_count * model->horizon_count, sizeof(struct error_sum)),
        .known = allocate(model->output_count, sizeof(float)),
    };
}

void marks_free(struct marks *marks)
{
    free(marks->predictions);
    free(marks->known);
    *marks = (struct marks){0};
}

static void add_numbers(struct error_sum *sum, const float *outputs, const float *truth, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        double miss = (double)outputs[i] - truth[i];
        sum->sum += miss * miss;
        sum->count++;
    }
}

static void add_class(struct marks *marks, struct error_sum *sum, const struct target *target,
                      const float *outputs, const float *truth)
{
    size_t right = target_likeliest(target, truth);
    sum->sum -= log2(fmax(outputs[right], LEAST_PROBABILITY));
    sum->count++;
    marks->hits += target_likeliest(target, outputs) == right;
    marks->calls++;
}

void marks_add(struct marks *marks, const float *outputs, const float *truth)
{
    const struct model *model = marks->model;
    for (size_t i = 0; i < model->output_count; i++)
        marks->known[i] = isnan(outputs[i]) ? NAN : truth[i];
    model_add_error(model, outputs, marks->known, &marks->total);

    struct error_sum *sum = marks->predictions;
    for (size_t first = 0; first < model->output_count; sum++) {
        const struct target *target = &model->targets[model->outputs[first].target];
        if (!isnan(marks->known[first]) && model->class_count)
            add_class(marks, sum, target, outputs + first, truth + first);
        else if (!isnan(marks->known[first]))
            add_numbers(sum, outputs + first, truth + first, target->width);
        first += target->width;
    }
}

static double error_of(const struct model *model, struct error_sum sum)
{
    return sum.count > 0 ? model_error(model, sum) : NAN;
}

double marks_error(const struct marks *marks)
{
    return error_of(marks->model, marks->total);
}

double marks_accuracy(const struct marks *marks)
{
    return marks->calls > 0 ? marks->hits / marks->calls : NAN;
}

double marks_error_at(const struct marks *marks, size_t target, size_t horizon)
{
    return error_of(marks->model, marks->predictions[target * marks->model->horizon_count + horizon]);
}

double marks_error_of_target(const struct marks *marks, size_t target)
{
    const struct error_sum *first = marks->predictions + target * marks->model->horizon_count;
    struct error_sum all = {0};
    for (size_t i = 0; i < marks->model->horizon_count; i++) {
        all.sum += first[i].sum;
        all.count += first[i].count;
    }
    return error_of(marks->model, all);
}
