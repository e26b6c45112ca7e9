#include "model/prediction_csv.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DECIMALS = 12, MESSAGE_DECIMALS = 6, ANGLE_DECIMALS = 3, PROBABILITY_DIGITS = 6 };

static const double powers_of_ten[MAX_DECIMALS + 1] = {1e0, 1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                                       1e7, 1e8, 1e9, 1e10, 1e11, 1e12};

static size_t count_digits(uint32_t value)
{
    return 1U + (value >= 10) + (value >= 100) + (value >= 1000) + (value >= 10000) + (value >= 100000) +
           (value >= 1000000) + (value >= 10000000) + (value >= 100000000);
}

/* Several times faster than printf, which takes only what does not fit in nine digits. */
static size_t put_fixed(char *text, double value, size_t decimals)
{
    const double scaled = decimals <= MAX_DECIMALS ? fabs(value) * powers_of_ten[decimals] + 0.5 : INFINITY;
    if (!(scaled < 1e9))
        return (size_t)snprintf(text, PREDICTION_TEXT_MAX, "%.9g", value);
    uint32_t digits = (uint32_t)scaled;
    const size_t sign = value < 0 && digits;
    const size_t whole = MAX(count_digits(digits), decimals + 1) - decimals;
    const size_t length = sign + whole + (decimals ? 1 + decimals : 0);
    text[0] = '-';
    char *at = text + length;
    for (size_t i = 0; i < decimals; i++, digits /= 10)
        *--at = (char)('0' + digits % 10);
    if (decimals)
        *--at = '.';
    for (size_t i = 0; i < whole; i++, digits /= 10)
        *--at = (char)('0' + digits % 10);
    return length;
}

static size_t put_probability(char *text, double value)
{
    if (!(value > 0))
        return put_fixed(text, 0, 0);
    size_t zeros = 0;
    double mantissa = value;
    for (; mantissa < 0.9999995; zeros++)
        mantissa *= 10;
    if (zeros <= 4)
        return put_fixed(text, value, PROBABILITY_DIGITS - 1 + zeros);
    const size_t length = put_fixed(text, mantissa, PROBABILITY_DIGITS - 1);
    text[length] = 'e';
    return length + 1 + put_fixed(text + length + 1, -(double)zeros, 0);
}

/* More than MAX_DECIMALS for a scale too small for fixed notation. */
static size_t decimals_of(const struct target *target)
{
    size_t decimals = 0;
    while (decimals <= MAX_DECIMALS && target->scale * powers_of_ten[decimals] < 1e4)
        decimals++;
    return decimals;
}

size_t prediction_format(const struct model *model, size_t output, float value,
                         char text[PREDICTION_TEXT_MAX])
{
    if (model->class_count)
        return put_probability(text, value);
    return put_fixed(text, value, decimals_of(&model->targets[model->outputs[output].target]));
}

static void append_time(const struct model *model, int64_t time_s, struct buffer *out)
{
    if (model->cadence_s) {
        buffer_append(out, format_time(time_s).text, TIME_TEXT_LENGTH);
    } else if (llabs(time_s) < 999999999) {
        char text[PREDICTION_TEXT_MAX];
        buffer_append(out, text, put_fixed(text, (double)time_s, 0));
    } else {
        buffer_printf(out, "%lld", (long long)time_s);
    }
}

/* Each after a comma. */
static void append_numbers(const float *values, size_t count, size_t decimals, bool probabilities,
                           struct buffer *out)
{
    char *at = (char *)buffer_extend(out, count * (1 + PREDICTION_TEXT_MAX));
    for (size_t i = 0; i < count; i++) {
        *at++ = ',';
        at += probabilities ? put_probability(at, values[i]) : put_fixed(at, values[i], decimals);
    }
    buffer_truncate(out, (size_t)(at - (char *)out->bytes));
}

static void append_cell(struct buffer *out, const char *text)
{
    buffer_append(out, ",", 1);
    text_append_csv(out, text);
}

void prediction_csv_header(const struct model *model, bool known_at, struct buffer *out)
{
    buffer_append_text(out, model->cadence_s ? "time" : "row");
    for (const struct output *output = model->outputs; output < model->outputs + model->output_count;
         output++) {
        const struct target *target = &model->targets[output->target];
        if (target->width > 1 && output->part == 0) {
            char *name = target_name_at(target, model->forecasts ? output->horizon_s : -1);
            append_cell(out, name);
            free(name);
        }
        append_cell(out, output->name);
    }
    buffer_append_text(out, known_at && model->cadence_s ? ",known_at\n" : "\n");
}

static void append_target(const struct model *model, const struct target *target, const float *outputs,
                          struct buffer *out)
{
    const size_t decimals = decimals_of(target);
    if (target->width == 1) {
        append_numbers(outputs, model->horizon_count, decimals, false, out);
        return;
    }
    for (size_t h = 0; h < model->horizon_count; h++, outputs += target->width) {
        if (target->labels) {
            append_cell(out, target->labels[target_likeliest(target, outputs)]);
        } else {
            const float angle = (float)target_angle(target, model->schema, outputs);
            append_numbers(&angle, 1, ANGLE_DECIMALS, false, out);
        }
        append_numbers(outputs, target->width, decimals, target->labels != NULL, out);
    }
}

void prediction_csv_row(const struct model *model, int64_t time_s, const float *outputs,
                        const int64_t *known_at_s, struct buffer *out)
{
    append_time(model, time_s, out);
    for (size_t t = 0; t < model->target_count; t++) {
        append_target(model, &model->targets[t], outputs, out);
        outputs += model->targets[t].width * model->horizon_count;
    }
    if (known_at_s && model->cadence_s) {
        buffer_append(out, ",", 1);
        append_time(model, *known_at_s, out);
    }
    buffer_append(out, "\n", 1);
}

void message_csv_header(const struct model *model, struct buffer *out)
{
    buffer_append_text(out, model->cadence_s ? "time" : "row");
    for (size_t i = 1; i <= model->message_size; i++)
        buffer_printf(out, ",m%zu", i);
    buffer_append(out, "\n", 1);
}

void message_csv_row(const struct model *model, int64_t time_s, const float *message, struct buffer *out)
{
    append_time(model, time_s, out);
    append_numbers(message, model->message_size, MESSAGE_DECIMALS, false, out);
    buffer_append(out, "\n", 1);
}
