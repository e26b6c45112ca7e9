#include "report/plane_views.h"

#include "base/memory.h"
#include "base/text.h"
#include "chart/page.h"

#include <math.h>
#include <stdlib.h>

enum { COLOURS = CHART_GREY - CHART_BLUE, PLANE_HEIGHT = 340 };

static enum chart_colour nth_colour(size_t index)
{
    return (enum chart_colour)(CHART_BLUE + index % COLOURS);
}

static struct chart_series over_epochs(const struct plane *plane, const char *name, size_t figure,
                                       size_t colour)
{
    return (struct chart_series){CHART_LINE,
                                 name,
                                 plane->snapshot_count,
                                 plane_path(plane, PLANE_EPOCH),
                                 plane_path(plane, figure),
                                 .colour = nth_colour(colour)};
}

static struct chart_series layer_path(const struct plane *plane, size_t layer)
{
    return (struct chart_series){CHART_LINE,
                                 plane->layers[layer].name,
                                 plane->snapshot_count,
                                 plane_path(plane, PLANE_INPUT_BITS + layer),
                                 plane_path(plane, PLANE_TARGET_BITS + layer),
                                 .colour = nth_colour(layer)};
}

static void draw_plane(struct page *page, const struct plane *plane, const double *epochs)
{
    const double entropy = plane->target_entropy_bits, most = log2((double)plane->sample_rows);
    const double corner_x[] = {0, entropy, most, most}, corner_y[] = {0, entropy, entropy, 0};
    struct chart_series series[2 * PLANE_MAX_LAYERS + 2] = {
        {CHART_AREA, "achievable", COUNT_OF(corner_x), corner_x, corner_y, .colour = CHART_GREY}};
    size_t count = 1;
    if (plane->curve)
        series[count++] = (struct chart_series){CHART_LINE,
                                                "bottleneck curve",
                                                FRONTIER_POINTS,
                                                plane->curve->input_bits,
                                                plane->curve->target_bits,
                                                .colour = CHART_GREY,
                                                .dashed = true};
    for (size_t layer = 0; layer < plane->layer_count; layer++)
        series[count++] = layer_path(plane, layer);
    for (size_t layer = 0; layer < plane->layer_count; layer++) {
        struct chart_series *points = &series[count++];
        *points = layer_path(plane, layer);
        points->mark = CHART_POINTS;
        points->name = NULL;
        points->shades = epochs;
    }
    char *caption =
        text_printf("No representation lies above I(T;Y) = I(X;T) or above H(Y).%s",
                    plane->curve ? " The dashed curve is the most that any could reach if the trained "
                                   "model's probabilities were the truth. A small sample can seem to pass it."
                                 : "");
    page_chart(page, &(struct chart){"The information plane", caption, .x = {"I(X;T), bits"},
                                     .y = {"I(T;Y), bits"}, .shade = {"epoch", CHART_LOG}, .series = series,
                                     .series_count = count, .wide = true, .height = PLANE_HEIGHT});
    free(caption);
}

static void draw_over_epochs(struct page *page, const char *title, const char *caption, struct chart_axis y,
                             const struct chart_series *series, size_t count)
{
    page_chart(page, &(struct chart){title, caption, .x = {"epoch", CHART_LOG}, .y = y, .series = series,
                                     .series_count = count});
}

static void draw_layers(struct page *page, const struct plane *plane, const char *title, size_t first_figure)
{
    struct chart_series series[PLANE_MAX_LAYERS];
    for (size_t layer = 0; layer < plane->layer_count; layer++)
        series[layer] = over_epochs(plane, plane->layers[layer].name, first_figure + layer, layer);
    draw_over_epochs(page, title, NULL, (struct chart_axis){"bits", .from_zero = true}, series,
                     plane->layer_count);
}

static void draw_learning(struct page *page, const struct plane *plane, const char *title,
                          const char *measure, size_t training, size_t held_out)
{
    const struct chart_series series[] = {over_epochs(plane, "training", training, 0),
                                          over_epochs(plane, "held out", held_out, 1)};
    draw_over_epochs(page, title, NULL, (struct chart_axis){.label = measure}, series,
                     plane->data->held_out_count ? 2 : 1);
}

static void draw_gradients(struct page *page, const struct plane *plane)
{
    struct chart_series series[2 * PLANE_MAX_WEIGHTS];
    for (size_t i = 0; i < plane->weights_count; i++) {
        series[2 * i] = over_epochs(plane, plane->weights_names[i], PLANE_GRADIENT_MEAN + i, i);
        series[2 * i + 1] = over_epochs(plane, NULL, PLANE_GRADIENT_DEVIATION + i, i);
        series[2 * i + 1].dashed = true;
    }
    draw_over_epochs(page, "Gradients",
                     "The mean (solid) and the deviation (dashed) over an epoch's batches.",
                     (struct chart_axis){"norm over the weights' norm", .scale = CHART_LOG}, series,
                     2 * plane->weights_count);
    const struct chart_series ratio[] = {
        over_epochs(plane, NULL, PLANE_GRADIENT_RATIO, 0),
        {CHART_RULE_Y, "batch divided", .at = plane->options.batch_threshold}};
    draw_over_epochs(page, "Drift and diffusion",
                     "Low while the weights drift one way, high once they wander.",
                     (struct chart_axis){"gradients' deviation over mean", .scale = CHART_LOG}, ratio,
                     plane->options.batch_threshold > 0 ? 2 : 1);
}

static void draw_surface(struct page *page, const struct plane *plane)
{
    const struct plane_surface *surface = plane->surface;
    const struct model *model = plane->data->model;
    const char **names = allocate(model->class_count, sizeof *names);
    for (size_t i = 0; i < model->class_count; i++)
        names[i] = model->outputs[i].name;
    const struct chart_series series[] = {
        {CHART_CELLS, NULL, COUNT_OF(surface->x), surface->x, surface->y, .classes = surface->classes},
        {CHART_POINTS, NULL, surface->point_count, surface->point_x, surface->point_y,
         .classes = surface->point_classes},
    };
    page_chart(page, &(struct chart){"Decisions", "The first run, under training rows. Inputs are scaled.",
                                     .x = {surface->input_names[0]}, .y = {surface->input_names[1]},
                                     .series = series, .series_count = COUNT_OF(series), .class_names = names,
                                     .class_count = model->class_count});
    free((void *)names);
}

static void draw_charts(struct page *page, const struct plane *plane)
{
    /* The colour bar is logarithmic, so the start takes the first epoch's colour. */
    double *epochs = duplicate(plane_path(plane, PLANE_EPOCH), plane->snapshot_count, sizeof *epochs);
    epochs[0] = 1;
    page_grid_begin(page);
    draw_plane(page, plane, epochs);
    draw_layers(page, plane, "I(X;T): what each layer keeps of the input", PLANE_INPUT_BITS);
    draw_layers(page, plane, "I(T;Y): what it says about the target", PLANE_TARGET_BITS);
    draw_learning(page, plane, "Loss", plane_loss_name(plane), PLANE_TRAINING_LOSS, PLANE_HELD_OUT_LOSS);
    if (plane->data->model->class_count)
        draw_learning(page, plane, "Accuracy", "share right", PLANE_TRAINING_ACCURACY,
                      PLANE_HELD_OUT_ACCURACY);
    draw_gradients(page, plane);
    if (plane->surface)
        draw_surface(page, plane);
    page_grid_end(page);
    free(epochs);
}

bool plane_save_page(const struct plane *plane, const char *path, struct error *err)
{
    static const char *const learners[] = {"A network", "A SLIP model", "A perceptron", "Logistic regression",
                                           "A linear SVM"};
    struct buffer caveats = {0}, summary = {0};
    plane_describe_caveats(plane, &caveats);
    plane_describe(plane, &summary);
    char *subtitle = text_printf("%s, trained on %zu rows to predict %s", learners[plane->options.learner],
                                 plane->data->training_count, plane->data->model->targets[0].name);
    struct page page = {0};
    page_begin(&page, "Learning in the information plane", subtitle);
    if (caveats.size)
        page_notice(&page, "%s", buffer_text(&caveats));
    draw_charts(&page, plane);
    page_heading(&page, "Summary");
    page_code(&page, buffer_text(&summary));
    free(subtitle);
    buffer_free(&caveats);
    buffer_free(&summary);
    return page_save(&page, path, err);
}
