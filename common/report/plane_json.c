#include "report/plane_views.h"

#include "base/memory.h"
#include "report/figures_json.h"

static const char *const figure_keys[PLANE_INPUT_BITS] = {
    [PLANE_EPOCH] = "epoch",
    [PLANE_BATCH] = "batch",
    [PLANE_TRAINING_LOSS] = "training_loss",
    [PLANE_HELD_OUT_LOSS] = "held_out_loss",
    [PLANE_TRAINING_ACCURACY] = "training_accuracy",
    [PLANE_HELD_OUT_ACCURACY] = "held_out_accuracy",
    [PLANE_GRADIENT_RATIO] = "gradient_ratio",
};

static json_t *numbers(const double *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_figure(values[i]));
    return array;
}

static json_t *path(const struct plane *plane, size_t figure)
{
    return numbers(plane_path(plane, figure), plane->snapshot_count);
}

static json_t *classed_points(const double *x, const double *y, const int *classes, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(classes[i]));
    return json_pack("{s:o, s:o, s:o}", "x", numbers(x, count), "y", numbers(y, count), "classes", array);
}

static json_t *surface_to_json(const struct plane_surface *surface)
{
    if (!surface)
        return json_null();
    return json_pack(
        "{s:o, s:o}", "grid", classed_points(surface->x, surface->y, surface->classes, COUNT_OF(surface->x)),
        "points",
        classed_points(surface->point_x, surface->point_y, surface->point_classes, surface->point_count));
}

static json_t *curve_to_json(const struct frontier *curve)
{
    if (!curve)
        return json_null();
    return json_pack("{s:o, s:o}", "input_bits", numbers(curve->input_bits, FRONTIER_POINTS), "target_bits",
                     numbers(curve->target_bits, FRONTIER_POINTS));
}

static json_t *run_to_json(const struct plane *plane, const struct plane_run *run)
{
    json_t *object =
        json_pack("{s:I, s:o, s:o, s:o}", "seed", (json_int_t)run->seed, "batch_divided_after",
                  run->batch_divided_after ? json_integer((json_int_t)run->batch_divided_after) : json_null(),
                  "input_bits", numbers(run->last + PLANE_INPUT_BITS, plane->layer_count), "target_bits",
                  numbers(run->last + PLANE_TARGET_BITS, plane->layer_count));
    for (size_t figure = PLANE_TRAINING_LOSS; figure <= PLANE_HELD_OUT_ACCURACY; figure++)
        json_object_set_new(object, figure_keys[figure], json_figure(run->last[figure]));
    return object;
}

json_t *plane_to_json(const struct plane *plane)
{
    json_t *layers = json_array(), *gradients = json_array(), *runs = json_array();
    for (size_t i = 0; i < plane->layer_count; i++)
        json_array_append_new(layers, json_pack("{s:s, s:I, s:o, s:o}", "name", plane->layers[i].name,
                                                "units", (json_int_t)plane->layers[i].width, "input_bits",
                                                path(plane, PLANE_INPUT_BITS + i), "target_bits",
                                                path(plane, PLANE_TARGET_BITS + i)));
    for (size_t i = 0; i < plane->weights_count; i++)
        json_array_append_new(gradients, json_pack("{s:s, s:o, s:o}", "name", plane->weights_names[i], "mean",
                                                   path(plane, PLANE_GRADIENT_MEAN + i), "deviation",
                                                   path(plane, PLANE_GRADIENT_DEVIATION + i)));
    for (size_t i = 0; i < plane->options.runs; i++)
        json_array_append_new(runs, run_to_json(plane, &plane->runs[i]));

    json_t *object =
        json_pack("{s:s, s:I, s:f, s:I}", "loss", plane_loss_name(plane), "sample_rows",
                  (json_int_t)plane->sample_rows, "target_entropy_bits", plane->target_entropy_bits,
                  "diverged_runs", (json_int_t)plane->diverged_count);
    for (size_t figure = 0; figure < COUNT_OF(figure_keys); figure++)
        json_object_set_new(object, figure_keys[figure], path(plane, figure));
    json_object_set_new(object, "layers", layers);
    json_object_set_new(object, "gradients", gradients);
    json_object_set_new(object, "runs", runs);
    json_object_set_new(object, "bottleneck_curve", curve_to_json(plane->curve));
    json_object_set_new(object, "surface", surface_to_json(plane->surface));
    return object;
}
