#include "model/model.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "model/features.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AWAITED = 1 << 18 }; /* outcomes that truth.h must remember */

static char *output_name(const struct model *model, const struct target *target, int64_t horizon_s,
                         size_t part)
{
    char *stem = target_name_at(target, model->forecasts ? horizon_s : -1);
    if (!target->labels && target->kind != TARGET_ANGLE)
        return stem;
    char *name = target->labels ? text_printf("%s=%s", stem, target->labels[part])
                                : text_printf("%s:%s", stem, part ? "cos" : "sin");
    free(stem);
    return name;
}

static bool targets_agree(const struct model *model, struct error *err)
{
    const struct target *first = model->targets;
    for (const struct target *other = first + 1; other < first + model->target_count; other++) {
        if (!first->labels != !other->labels)
            return FAIL_USAGE(
                err, "of the targets %s and %s one is a class and one a number: train a model for each",
                first->name, other->name);
        if (first->labels && first->width != other->width)
            return FAIL_USAGE(err, "%s has %zu classes and %s has %zu: train a model for each", first->name,
                              first->width, other->name, other->width);
    }
    return true;
}

bool model_list_outputs(struct model *model, struct error *err)
{
    if (!targets_agree(model, err))
        return false;
    uint64_t count = 0;
    for (size_t t = 0; t < model->target_count; t++)
        count += (uint64_t)model->targets[t].width * model->horizon_count;
    if (count > MODEL_MAX_OUTPUTS)
        return FAIL_USAGE(err,
                          "the targets, horizons and classes make %" PRIu64
                          " outputs, and the limit is %d: ask for fewer",
                          count, MODEL_MAX_OUTPUTS);
    const int64_t reach_s = MAX(model->horizons_s[model->horizon_count - 1], model->window_s);
    if (model->cadence_s && reach_s / model->cadence_s * (int64_t)model->target_count > MOST_AWAITED)
        return FAIL_USAGE(err,
                          "the targets times the readings in the longest horizon are more than the limit of "
                          "%d: ask for fewer, or give a longer --cadence",
                          MOST_AWAITED);
    model->class_count = model->targets[0].labels ? model->targets[0].width : 0;
    model->output_count = (size_t)count;
    struct output *output = model->outputs = allocate(model->output_count, sizeof *output);
    for (size_t t = 0; t < model->target_count; t++) {
        const struct target *target = &model->targets[t];
        for (const int64_t *h = model->horizons_s; h < model->horizons_s + model->horizon_count; h++)
            for (size_t part = 0; part < target->width; part++)
                *output++ =
                    (struct output){output_name(model, target, *h, part), t, *h, part, target->weight};
    }
    return true;
}

static struct target target_copy(const struct target *target, const struct schema *schema)
{
    struct target copy = *target;
    copy.name = duplicate_text(target->name);
    if (target->classes)
        copy.classes = duplicate(target->classes, target->width, sizeof(double));
    if (target->labels)
        target_set_labels(&copy, &schema->columns[target->column]);
    return copy;
}

static struct curve curve_copy(struct curve curve)
{
    return (struct curve){duplicate(curve.points, curve.count, sizeof *curve.points), curve.count};
}

struct model *model_copy(const struct model *model)
{
    struct model *copy = duplicate(model, 1, sizeof *model);
    copy->id = 0;
    copy->code = NULL;
    copy->rating = (struct rating){0};
    copy->schema = schema_copy(model->schema);
    copy->targets = allocate(model->target_count, sizeof *copy->targets);
    for (size_t i = 0; i < model->target_count; i++)
        copy->targets[i] = target_copy(&model->targets[i], model->schema);
    copy->horizons_s = duplicate(model->horizons_s, model->horizon_count, sizeof(int64_t));
    copy->outputs = duplicate(model->outputs, model->output_count, sizeof *copy->outputs);
    for (size_t i = 0; i < model->output_count; i++)
        copy->outputs[i].name = duplicate_text(model->outputs[i].name);
    copy->features = model->features ? features_copy(model->features) : NULL;
    copy->uncompressed = model->uncompressed ? network_copy(model->uncompressed) : NULL;
    copy->encoder = model->encoder ? network_copy(model->encoder) : NULL;
    copy->decoder = model->decoder ? network_copy(model->decoder) : NULL;
    copy->uncompressed_curve = curve_copy(model->uncompressed_curve);
    copy->slip_curve = curve_copy(model->slip_curve);
    return copy;
}

void model_free(struct model *model)
{
    if (!model)
        return;
    schema_free(model->schema);
    for (size_t i = 0; i < model->target_count; i++)
        target_free(&model->targets[i]);
    free(model->targets);
    free(model->horizons_s);
    for (size_t i = 0; i < model->output_count; i++)
        free(model->outputs[i].name);
    free(model->outputs);
    features_free(model->features);
    network_free(model->uncompressed);
    network_free(model->encoder);
    network_free(model->decoder);
    code_free(model->code);
    rating_free(&model->rating);
    free(model->uncompressed_curve.points);
    free(model->slip_curve.points);
    free(model);
}

void model_id_text(uint64_t id, char text[MODEL_ID_TEXT])
{
    (void)snprintf(text, MODEL_ID_TEXT, "%016" PRIx64, id);
}

int64_t model_slot(const struct model *model, int64_t time_s)
{
    const int64_t limit = INT64_C(1) << 60; /* so that differences of slots cannot overflow */
    time_s = CLAMP(time_s, -limit, limit);
    if (!model->cadence_s)
        return time_s;
    return floor_divide(time_s - model->phase_s + model->cadence_s / 2, model->cadence_s);
}

bool model_reads_column(const struct model *model, size_t column)
{
    for (size_t i = 0; i < model->features->channel_count; i++)
        if (channel_reads_column(&model->features->channels[i], column))
            return true;
    return false;
}

bool model_targets_column(const struct model *model, size_t column)
{
    for (size_t t = 0; t < model->target_count; t++)
        if (model->targets[t].column == column)
            return true;
    return false;
}

void model_mark_optional_columns(struct model *model)
{
    for (size_t i = 0; i < model->target_count; i++) {
        const size_t column = model->targets[i].column;
        model->schema->columns[column].optional = !model_reads_column(model, column);
    }
}

size_t model_clock_size(const struct model *model)
{
    return calendar_size(model->features->calendar);
}

void model_clock(const struct model *model, int64_t time_s, float *terms)
{
    if (model->cadence_s)
        calendar_terms(model->features->calendar,
                       model_slot(model, time_s) * model->cadence_s + model->phase_s, terms);
}

/* A model file can hold weights that overflow. */
static void keep_finite(float *values, size_t count)
{
    const float limit = 1e6F;
    for (size_t i = 0; i < count; i++) {
        const float value = isnan(values[i]) ? 0 : values[i];
        values[i] = CLAMP(value, -limit, limit);
    }
}

void model_finish_outputs(const struct model *model, float *outputs)
{
    keep_finite(outputs, model->output_count);
    if (model->class_count) {
        network_softmax(outputs, model->output_count, model->class_count);
        return;
    }
    for (size_t t = 0; t < model->target_count; t++) {
        const float centre = model->targets[t].centre, scale = model->targets[t].scale;
        const size_t count = model->targets[t].width * model->horizon_count;
        const float least = model->targets[t].never_negative ? 0 : -INFINITY;
        for (size_t i = 0; i < count; i++)
            outputs[i] = MAX(centre + scale * outputs[i], least);
        outputs += count;
    }
}

void model_encode(const struct model *model, const struct history *history, float *message)
{
    network_run(model->encoder, history_features(history), message);
    keep_finite(message, model->message_size);
}

void model_predict_uncompressed(const struct model *model, const struct history *history, float *outputs)
{
    network_run(model->uncompressed, history_features(history), outputs);
    model_finish_outputs(model, outputs);
}

void model_decode(const struct model *model, const float *message, int64_t time_s, float *outputs)
{
    float inputs[CODE_MAX_DIMENSIONS + MODEL_MAX_CLOCK_TERMS];
    memcpy(inputs, message, model->message_size * sizeof(float));
    model_clock(model, time_s, inputs + model->message_size);
    network_run(model->decoder, inputs, outputs);
    model_finish_outputs(model, outputs);
}

void model_add_error(const struct model *model, const float *outputs, const float *truth,
                     struct error_sum *sum)
{
    const double least_probability = 1e-9;
    for (size_t i = 0; i < model->output_count; i++) {
        if (isnan(truth[i]))
            continue;
        if (!model->class_count) {
            const double miss = (double)outputs[i] - truth[i];
            sum->sum += model->outputs[i].weight * miss * miss;
            sum->count += 1;
        } else if (truth[i] > 0) {
            sum->sum -= truth[i] * log2(MAX(outputs[i], least_probability));
            sum->count += truth[i];
        }
    }
}

double model_error(const struct model *model, struct error_sum sum)
{
    const double mean = sum.count > 0 ? sum.sum / sum.count : NAN;
    return model->class_count ? mean : sqrt(mean);
}
