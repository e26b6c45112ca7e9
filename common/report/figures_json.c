#include "report/figures_json.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static void set_prefixed(json_t *object, const char *prefix, const char *name, double value)
{
    char key[64];
    snprintf(key, sizeof key, "%s%s", prefix, name);
    json_object_set_new(object, key, json_figure(value));
}

static const char *error_key(const struct model *model)
{
    return model->class_count ? "cross_entropy_bits" : "rmse";
}

void json_set_error(json_t *object, const struct model *model, const char *prefix, double error,
                    double accuracy)
{
    set_prefixed(object, prefix, error_key(model), error);
    if (model->class_count)
        set_prefixed(object, prefix, "accuracy", accuracy);
}

static void set_marks(json_t *object, const char *prefix, const struct marks *marks)
{
    json_set_error(object, marks->model, prefix, marks_error(marks), marks_accuracy(marks));
}

json_t *trial_to_json(const struct trial *trial)
{
    char id[MODEL_ID_TEXT];
    model_id_text(trial->model->id, id);
    json_t *object = json_pack("{s:s, s:I, s:o}", "model", id, "readings", (json_int_t)trial->rows, "months",
                               json_figure(trial->months));
    set_marks(object, "uncompressed_", &trial->uncompressed);
    set_marks(object, "unquantized_", &trial->unquantized);
    json_set_error(object, trial->model, "persistence_", trial_persistence_error(trial),
                   marks_accuracy(&trial->persistence));
    return object;
}

static json_t *parts_to_json(const struct link_cost *cost, double divisor)
{
    json_t *parts = json_object();
    for (enum cost_part part = 0; part < COST_PARTS; part++)
        json_object_set_new(parts, cost_part_key(part), json_figure(cost->bytes[part] / divisor));
    return parts;
}

static json_t *targets_to_json(const struct evaluation *evaluation, const struct trial *trial)
{
    const struct model *model = trial->model;
    json_t *targets = json_array();
    for (size_t i = 0; i < model->target_count; i++) {
        char *name = text_to_utf8(model->targets[i].name);
        json_t *target = json_pack("{s:s}", "name", name);
        set_prefixed(target, "decoded_", error_key(model), marks_error_of_target(&evaluation->decoded, i));
        set_prefixed(target, "served_", error_key(model), marks_error_of_target(&evaluation->served, i));
        set_prefixed(target, "uncompressed_", error_key(model),
                     marks_error_of_target(&trial->uncompressed, i));
        json_array_append_new(targets, target);
        free(name);
    }
    return targets;
}

json_t *evaluation_to_json(const struct evaluation *evaluation, const struct trial *trial)
{
    const struct rule *rule = &evaluation->rule;
    double readings = (double)evaluation->readings;
    json_t *object = json_object();
    if (rule->block)
        json_object_set_new(object, "block", json_integer((json_int_t)rule->block));
    else
        json_object_set_new(object, "budget_bytes_per_month", json_integer((json_int_t)rule->cap_bytes));
    json_object_set_new(object, "link", json_string(link_mode_name(rule->link)));
    json_object_set_new(object, "blocks", json_integer((json_int_t)evaluation->blocks));
    if (evaluation->bound.estimator) {
        json_object_set_new(object, "bound_estimator", json_string(evaluation->bound.estimator));
        set_prefixed(object, "", "bound_bits_per_reading", evaluation->bound.bits);
        set_prefixed(object, "independent_", "bound_bits_per_reading", evaluation->bound.independent_bits);
    }
    set_prefixed(object, "", "payload_bits_per_reading", evaluation->payload_bits);
    set_prefixed(object, "", "stream_bytes_per_reading", evaluation->cost.stream_bytes / readings);
    set_prefixed(object, "", "billed_bytes_per_reading", link_cost_total(evaluation->cost) / readings);
    set_prefixed(object, "", "billed_bytes_per_month", evaluation->billed_bytes_per_month);
    json_object_set_new(object, "parts_bytes_per_reading", parts_to_json(&evaluation->cost, readings));
    json_set_error(object, trial->model, "", evaluation->error, evaluation->accuracy);
    json_set_error(object, trial->model, "served_", evaluation->served_error, evaluation->served_accuracy);
    if (trial->model->target_count > 1)
        json_object_set_new(object, "targets", targets_to_json(evaluation, trial));
    return object;
}

void json_print_figures(json_t *figures)
{
    json_dumpf(figures, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(figures);
}
