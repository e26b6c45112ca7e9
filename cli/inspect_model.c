/* `slipcast inspect` for a model or a stream. */
#include "inspect.h"

#include "base/text.h"
#include "base/units.h"
#include "model/features.h"
#include "report/figures_json.h"
#include "report/summary.h"
#include "stream/stream_file.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_NAMES = 24 };

static json_t *json_name(const char *name)
{
    char *text = text_to_utf8(name);
    json_t *string = json_string(text);
    free(text);
    return string;
}

static json_t *network_to_json(const struct network *network)
{
    const struct network_shape *shape = &network->shape;
    json_t *hidden = json_array();
    for (size_t i = 0; i < shape->hidden_count; i++)
        json_array_append_new(hidden, json_integer((json_int_t)shape->hidden[i]));
    return json_pack("{sI so sI sb sI sI}", "inputs", (json_int_t)shape->inputs, "hidden", hidden, "outputs",
                     (json_int_t)shape->outputs, "linear_path", shape->skip, "recurrent_steps",
                     (json_int_t)shape->steps, "parameters", (json_int_t)network->parameter_count);
}

static void add_task(json_t *object, const struct model *model)
{
    json_t *inputs = json_array(), *targets = json_array(), *horizons = json_array(), *outputs = json_array();
    for (size_t i = 0; i < model->schema->column_count; i++) {
        const struct column *column = &model->schema->columns[i];
        if (model_reads_column(model, i))
            json_array_append_new(inputs,
                                  json_pack("{so so ss}", "name", json_name(column->name), "unit",
                                            json_name(column->unit), "kind", column_kind_name(column->kind)));
    }
    for (const struct target *target = model->targets; target < model->targets + model->target_count;
         target++)
        json_array_append_new(targets, json_pack("{so so so}", "name", json_name(target->name), "unit",
                                                 json_name(target_unit(target, model->schema)), "weight",
                                                 json_figure(target->weight)));
    for (size_t i = 0; model->forecasts && i < model->horizon_count; i++)
        json_array_append_new(horizons, json_integer(model->horizons_s[i]));
    for (size_t i = 0; i < model->output_count; i++)
        json_array_append_new(outputs, json_name(model->outputs[i].name));
    json_object_update_new(object,
                           json_pack("{so so so sI so}", "inputs", inputs, "targets", targets, "horizons_s",
                                     horizons, "within_s", (json_int_t)model->window_s, "outputs", outputs));
}

static json_t *rating_to_json(const struct rating *rating)
{
    json_t *blocks = json_array();
    for (const struct block_rating *block = rating->blocks; block < rating->blocks + RATING_LENGTHS; block++)
        json_array_append_new(blocks,
                              json_pack("{sI so so so so}", "readings", (json_int_t)block->readings,
                                        "payload_bits_per_reading", json_figure(block->payload_bits), "error",
                                        json_figure(block->error), "bound_bits_per_reading",
                                        json_figure(block->bound_bits), "independent_bound_bits_per_reading",
                                        json_figure(block->independent_bound_bits)));
    return json_pack("{so so so sb sb}", "blocks", blocks, "uncompressed_error",
                     json_figure(rating->uncompressed_error), "persistence_error",
                     json_figure(rating->persistence_error), "saturated", rating->saturated, "out_of_reach",
                     rating->out_of_reach);
}

static json_t *curve_to_json(struct curve curve)
{
    json_t *epochs = json_array();
    for (size_t i = 0; i < curve.count; i++) {
        const struct curve_point point = curve.points[i];
        json_array_append_new(epochs,
                              json_pack("{so so so so}", "training_error", json_figure(point.training_error),
                                        "held_out_error", json_figure(point.held_out_error), "training_bits",
                                        json_figure(point.training_bits), "held_out_bits",
                                        json_figure(point.held_out_bits)));
    }
    return epochs;
}

static json_t *model_to_json(const struct model *model, const char *id, size_t size)
{
    json_t *object =
        json_pack("{ss ss sI sI sI}", "type", "model", "id", id, "bytes", (json_int_t)size, "training_rows",
                  (json_int_t)model->training_rows, "cadence_s", (json_int_t)model->cadence_s);
    add_task(object, model);
    json_object_update_new(object,
                           json_pack("{so so so so so so so}", "encoder", network_to_json(model->encoder),
                                     "decoder", network_to_json(model->decoder), "uncompressed",
                                     network_to_json(model->uncompressed), "noise", json_figure(model->noise),
                                     "held_out", rating_to_json(&model->rating), "uncompressed_epochs",
                                     curve_to_json(model->uncompressed_curve), "slip_epochs",
                                     curve_to_json(model->slip_curve)));
    return object;
}

/* One of `count` names in a line. */
static void append_name(struct buffer *out, const char *name, size_t index, size_t count)
{
    if (index < MOST_NAMES) {
        buffer_append_text(out, index ? ", " : "");
        text_append_printable(out, name);
    } else if (index == MOST_NAMES) {
        buffer_printf(out, " and %zu more", count - index);
    }
}

static void describe_task(const struct model *model, struct buffer *out)
{
    buffer_append_text(out, "targets       ");
    for (size_t t = 0; t < model->target_count; t++)
        append_name(out, model->targets[t].name, t, model->target_count);
    if (model->forecasts) {
        buffer_printf(out, "\nhorizons      %s", format_duration(model->horizons_s[0]).text);
        if (model->horizon_count > 1)
            buffer_printf(out, " to %s, %zu in all",
                          format_duration(model->horizons_s[model->horizon_count - 1]).text,
                          model->horizon_count);
        if (model->window_s)
            buffer_printf(out, ", within %s", format_duration(model->window_s).text);
    }
    if (model->class_count)
        buffer_printf(out, "\nclasses       %zu", model->class_count);
    size_t inputs = 0;
    for (size_t i = 0; i < model->schema->column_count; i++)
        inputs += !model->schema->columns[i].optional;
    buffer_append_text(out, "\ninputs        ");
    for (size_t i = 0, named = 0; i < model->schema->column_count; i++)
        if (!model->schema->columns[i].optional)
            append_name(out, model->schema->columns[i].name, named++, inputs);
    buffer_printf(out, "\ntrained on    %s rows", format_count((int64_t)model->training_rows).text);
    if (model->cadence_s)
        buffer_printf(out, ", %s apart; %s", format_duration(model->cadence_s).text,
                      model->features->calendar.year_harmonics ? "knows the seasons"
                                                               : "too few to know the seasons");
    buffer_append_text(out, "\n");
}

static void describe_network(const char *title, const struct network *network, struct buffer *out)
{
    const struct network_shape *shape = &network->shape;
    buffer_printf(out, "%-14s%zu", title, shape->inputs);
    for (size_t i = 0; i < shape->hidden_count; i++)
        buffer_printf(out, " > %zu", shape->hidden[i]);
    buffer_printf(out, " > %zu%s", shape->outputs, shape->skip ? ", with a linear path" : "");
    if (shape->steps)
        buffer_printf(out, ", recurrent over %zu steps", shape->steps);
    buffer_append_text(out, "\n");
}

static void print_model(const struct model *model, const char *id, size_t size)
{
    struct buffer text = {0};
    buffer_printf(&text, "model         %s, %s\n", id, format_bytes((double)size).text);
    describe_task(model, &text);
    describe_network("encoder", model->encoder, &text);
    describe_network("decoder", model->decoder, &text);
    describe_network("uncompressed", model->uncompressed, &text);
    buffer_append_text(&text, "\n");
    const struct summary summary = summary_of_rating(model, model->rating.persistence_error);
    summary_format(&summary, &text);
    (void)fputs(buffer_text(&text), stdout);
    buffer_free(&text);
}

bool inspect_model(const uint8_t *bytes, size_t size, bool as_json, struct error *err)
{
    struct model *model = model_unpack(bytes, size, err);
    if (!model)
        return false;
    char id[MODEL_ID_TEXT];
    model_id_text(model->id, id);
    if (as_json)
        json_print_figures(model_to_json(model, id, size));
    else
        print_model(model, id, size);
    model_free(model);
    return true;
}

bool inspect_stream(const uint8_t *bytes, size_t size, bool as_json, struct error *err)
{
    uint64_t model_id = 0;
    if (!stream_file_check(bytes, size, &model_id, err))
        return false;
    char id[MODEL_ID_TEXT];
    model_id_text(model_id, id);
    if (as_json)
        json_print_figures(json_pack("{ss ss sI}", "type", "stream", "model", id, "bytes", (json_int_t)size));
    else
        printf("stream  %s, checksum right\nmodel   %s, which `slipcast decode` needs to read it\n",
               format_bytes((double)size).text, id);
    return true;
}
