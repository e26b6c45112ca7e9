#include "report/plane_views.h"

#include <math.h>

const char *plane_loss_name(const struct plane *plane)
{
    if (plane->options.learner == PLANE_SVM)
        return "hinge loss";
    if (plane->options.learner == PLANE_PERCEPTRON)
        return "perceptron loss";
    return plane->data->model->class_count ? "cross-entropy (bits)" : "RMSE";
}

void plane_describe_method(const struct plane *plane, struct buffer *out)
{
    const struct plane_options *options = &plane->options;
    buffer_printf(out, "Measured on %zu rows, ", plane->sample_rows);
    if (options->estimator == PLANE_KERNEL)
        buffer_printf(out, "with noise of deviation %g added to each unit", options->noise_deviation);
    else
        buffer_printf(out, "with each unit rounded to %zu bins", options->bins);
    buffer_append_text(out, options->learner == PLANE_SLIP ? "; the message has its own noise." : ".");
    if (!plane->data->model->class_count)
        buffer_printf(out, " Y is the first output in %d equally common ranges.", PLANE_TARGET_BINS);
    buffer_printf(out, " H(Y) is %.3f bits.", plane->target_entropy_bits);
}

void plane_describe_caveats(const struct plane *plane, struct buffer *out)
{
    const size_t start = out->size;
    const double ceiling_bits = log2((double)plane->sample_rows);
    size_t saturated = 0;
    for (size_t layer = 0; layer < plane->layer_count; layer++)
        if (plane_last(plane, PLANE_INPUT_BITS + layer) > ceiling_bits - 0.5)
            buffer_printf(out, "%s%s", saturated++ ? ", " : "Nearly every row is told apart by ",
                          plane->layers[layer].name);
    if (saturated)
        buffer_printf(out,
                      ": there the figures show the sample's limit of %.1f bits more than the layer. Raise "
                      "--sample, or blur more.",
                      ceiling_bits);
    if (plane->diverged_count)
        buffer_printf(out, "%s%zu of %zu runs diverged and are left out; lower --learning-rate.",
                      out->size > start ? " " : "", plane->diverged_count, plane->options.runs);
}

static void describe_pair(const struct plane *plane, const char *name, size_t training, size_t held_out,
                          struct buffer *out)
{
    buffer_printf(out, "%s: %.4g in training", name, plane_last(plane, training));
    if (plane->data->held_out_count)
        buffer_printf(out, ", %.4g held out", plane_last(plane, held_out));
    buffer_append_text(out, "\n");
}

static void describe_batch_rule(const struct plane *plane, struct buffer *out)
{
    size_t divided = 0, epochs = 0;
    for (size_t run = 0; run < plane->options.runs; run++) {
        divided += plane->runs[run].batch_divided_after > 0;
        epochs += plane->runs[run].batch_divided_after;
    }
    buffer_printf(out, "batch divided by 4 in %zu of %zu runs", divided, plane->options.runs);
    if (divided)
        buffer_printf(out, ", after epoch %.0f on average", (double)epochs / (double)divided);
    buffer_append_text(out, "\n");
}

void plane_describe(const struct plane *plane, struct buffer *out)
{
    buffer_printf(out, "Bits at the start and after %zu epochs", plane->options.epochs);
    if (plane->options.runs > 1)
        buffer_printf(out, ", the mean of %zu runs", plane->options.runs - plane->diverged_count);
    buffer_printf(out, "\n\n%-12s %6s %17s %17s\n", "layer", "units", "I(X;T)", "I(T;Y)");
    for (size_t layer = 0; layer < plane->layer_count; layer++)
        buffer_printf(out, "%-12s %6zu %7.3f -> %6.3f %7.3f -> %6.3f\n", plane->layers[layer].name,
                      plane->layers[layer].width, *plane_path(plane, PLANE_INPUT_BITS + layer),
                      plane_last(plane, PLANE_INPUT_BITS + layer),
                      *plane_path(plane, PLANE_TARGET_BITS + layer),
                      plane_last(plane, PLANE_TARGET_BITS + layer));
    buffer_append_text(out, "\n");
    describe_pair(plane, plane_loss_name(plane), PLANE_TRAINING_LOSS, PLANE_HELD_OUT_LOSS, out);
    if (plane->data->model->class_count)
        describe_pair(plane, "accuracy", PLANE_TRAINING_ACCURACY, PLANE_HELD_OUT_ACCURACY, out);
    if (plane->options.batch_threshold > 0)
        describe_batch_rule(plane, out);
    plane_describe_method(plane, out);
    buffer_append_text(out, "\n");
}
