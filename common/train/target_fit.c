#include "train/target_fit.h"

#include "base/memory.h"
#include "model/truth.h"
#include "train/channel_fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One wild value would outweigh years of honest ones in a sum of squares. */
static void remove_spikes(const struct model *model, size_t rows, float *values)
{
    for (size_t row = 0; row < rows; row++) {
        for (size_t o = 0; o < model->output_count; o++, values++) {
            const struct target *target = &model->targets[model->outputs[o].target];
            const struct column *column = &model->schema->columns[target->column];
            const double range = column->usual_high - column->usual_low;
            if (target->kind == TARGET_NUMBER && range > 0 &&
                (*values < column->usual_low - range || *values > column->usual_high + range))
                *values = NAN;
        }
    }
}

/* Of a class or an angle, `values` has only the last part, which is enough to tell whether it varies. */
static void measure(const struct dataset *data, const float *persistence, struct spread *values,
                    struct spread *misses)
{
    const struct model *model = data->model;
    for (size_t row = 0, at = 0; row < data->rows; row++) {
        for (const struct output *output = model->outputs; output < model->outputs + model->output_count;
             output++, at++) {
            if (output->part + 1 == model->targets[output->target].width)
                spread_add(&values[output->target], data->truth[at]);
            spread_add(&misses[output->target], (double)data->truth[at] - persistence[at]);
        }
    }
}

static bool check_variety(struct dataset *data, const struct spread *values, struct error *err)
{
    const struct model *model = data->model;
    size_t constant = 0, first = 0;
    for (size_t t = model->target_count; t-- > 0;) {
        if (values[t].count && values[t].low == values[t].high && model->targets[t].kind != TARGET_CLASS) {
            constant++;
            first = t;
        }
    }
    const struct target *target = &model->targets[first];
    if (constant == model->target_count && target->kind == TARGET_EVENT)
        return FAIL(err,
                    "the target never varies: %s is %s in the data, so there is nothing to predict; try "
                    "another threshold",
                    target->name, values[first].low > 0 ? "always true" : "never true");
    if (constant == model->target_count)
        return FAIL(err, "the target %s never varies, so there is nothing to predict", target->name);
    if (constant == 1)
        buffer_printf(&data->notes, "The target %s never varies.\n", target->name);
    else if (constant)
        buffer_printf(&data->notes, "%zu targets never vary, %s among them.\n", constant, target->name);
    return true;
}

static bool share_a_unit(const struct model *model)
{
    const char *unit = target_unit(&model->targets[0], model->schema);
    for (size_t t = 1; t < model->target_count; t++)
        if (strcmp(unit, target_unit(&model->targets[t], model->schema)) != 0)
            return false;
    return *unit != '\0';
}

static void set_scales(struct model *model, const struct spread *values, const struct spread *misses)
{
    const double top = common_top(values, model->target_count);
    const bool alike = top > 0 || share_a_unit(model);
    double first_size = 0;
    for (size_t t = 0; t < model->target_count; t++) {
        struct target *target = &model->targets[t];
        const double deviation = top > 0 ? top / 3 : spread_deviation(&values[t]);
        if (target->kind != TARGET_ANGLE) {
            target->centre = (float)spread_mean(&values[t]);
            target->scale = deviation > 1 / TARGET_MAX_SIZE ? (float)deviation : 1;
        }
        /* Only a pile of zeros shows a floor. A mild record may just happen to stop at 0 °C. */
        target->never_negative =
            target->width == 1 && values[t].low == 0 && 10 * values[t].zeros > values[t].count;
        const double miss = spread_deviation(&misses[t]),
                     size = miss > 0 ? MAX(miss, target->scale / 100) : target->scale;
        first_size = t ? first_size : size;
        target->weight = alike ? 1 : (float)CLAMP(first_size * first_size / (size * size), 1e-30, 1e30);
    }
    for (size_t o = 0; o < model->output_count; o++)
        model->outputs[o].weight = model->targets[model->outputs[o].target].weight;
}

float *targets_fit(struct dataset *data, const struct table *table, struct error *err)
{
    struct model *model = data->model;
    data->truth = allocate(data->rows * model->output_count, sizeof(float));
    float *persistence = allocate(data->rows * model->output_count, sizeof(float));
    truth_of_rows(model, data->rows, table->times_s, table->values, data->truth, persistence);
    remove_spikes(model, data->rows, data->truth);
    remove_spikes(model, data->rows, persistence);
    struct spread *values = allocate(2 * model->target_count, sizeof *values),
                  *misses = values + model->target_count;
    measure(data, persistence, values, misses);
    if (!check_variety(data, values, err)) {
        free(persistence);
        persistence = NULL;
    } else if (!model->class_count) {
        set_scales(model, values, misses);
    }
    free(values);
    return persistence;
}
