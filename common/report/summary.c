#include "report/summary.h"

#include "base/memory.h"
#include "report/wording.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LABEL_WIDTH = 32, CELL_WIDTH = 15 };

static struct summary_column rated_column(const struct model *model, const struct block_rating *rating)
{
    struct block_summary block = {.payload_bits = rating->payload_bits * (double)rating->readings};
    struct link_cost cost = link_cost_of_block(LINK_RECONNECT, &block);
    double block_s = (double)rating->readings * (double)model->cadence_s;
    struct summary_column column = {
        .independent_bound_bits = rating->independent_bound_bits,
        .bound_bits = rating->bound_bits,
        .payload_bits = rating->payload_bits,
        .stream_bytes = cost.stream_bytes / (double)rating->readings,
        .billed_bytes_per_month = block_s > 0 ? link_cost_total(cost) * MONTH_S / block_s : NAN,
        .error = rating->error,
        .served_error = NAN,
        .accuracy = NAN,
    };
    snprintf(column.title, sizeof column.title, "%.31s", rule_title(&(struct rule){rating->readings}).text);
    return column;
}

struct summary summary_of_rating(const struct model *model, double persistence_error)
{
    struct summary summary = {
        .model = model,
        .column_count = RATING_LENGTHS,
        .bound_estimator = model->rating.kernel_bound ? "kernel" : "variational",
        .uncompressed_error = model->rating.uncompressed_error,
        .persistence_error = persistence_error,
        .uncompressed_accuracy = NAN,
        .persistence_accuracy = NAN,
    };
    for (size_t i = 0; i < RATING_LENGTHS; i++)
        summary.columns[i] = rated_column(model, &model->rating.blocks[i]);
    return summary;
}

struct summary summary_of_evaluations(const struct trial *trial, const struct evaluation *evaluations,
                                      size_t count)
{
    assert(count > 0 && count <= SUMMARY_MAX_COLUMNS);
    struct summary summary = {
        .model = trial->model,
        .column_count = count,
        .link = evaluations[0].rule.link,
        .bound_estimator = evaluations[0].bound.estimator,
        .uncompressed_error = marks_error(&trial->uncompressed),
        .persistence_error = trial_persistence_error(trial),
        .uncompressed_accuracy = marks_accuracy(&trial->uncompressed),
        .persistence_accuracy = marks_accuracy(&trial->persistence),
    };
    for (size_t i = 0; i < count; i++) {
        const struct evaluation *from = &evaluations[i];
        struct summary_column *column = &summary.columns[i];
        *column = (struct summary_column){
            .independent_bound_bits = from->bound.independent_bits,
            .bound_bits = from->bound.bits,
            .payload_bits = from->payload_bits,
            .stream_bytes = from->cost.stream_bytes / (double)from->readings,
            .billed_bytes_per_month = from->billed_bytes_per_month,
            .error = from->error,
            .served_error = from->served_error,
            .accuracy = from->accuracy,
        };
        snprintf(column->title, sizeof column->title, "%.31s", rule_title(&from->rule).text);
    }
    return summary;
}

struct summary summary_measure(const struct model *model, const struct table *table, const struct rule *rules,
                               size_t rule_count)
{
    assert(rule_count <= SUMMARY_MAX_COLUMNS);
    struct trial *trial = trial_create(model, table);
    struct evaluation evaluations[SUMMARY_MAX_COLUMNS];
    evaluate_with_bounds(trial, rules, rule_count, evaluations);
    struct summary summary = summary_of_evaluations(trial, evaluations, rule_count);
    for (size_t i = 0; i < rule_count; i++)
        evaluation_free(&evaluations[i]);
    trial_free(trial);
    return summary;
}

static struct short_text three_digits(double value)
{
    return format_figure(value, 3);
}

static struct short_text four_digits(double value)
{
    return format_figure(value, 4);
}

#define FIGURE(name) offsetof(struct summary_column, name)

/* Left out if no column has the figure. */
static void append_figures(struct buffer *out, const struct summary *summary, const char *label,
                           size_t offset, struct short_text (*format)(double))
{
    struct short_text cells[SUMMARY_MAX_COLUMNS];
    bool known = false;
    for (size_t i = 0; i < summary->column_count; i++) {
        double value = *(const double *)((const char *)&summary->columns[i] + offset);
        cells[i] = format(value);
        known |= !isnan(value);
    }
    if (known)
        append_row(out, label, LABEL_WIDTH, cells, summary->column_count, CELL_WIDTH);
}

static void append_reference(struct buffer *out, const char *label, double value,
                             struct short_text (*format)(double))
{
    struct short_text cell = format(value);
    if (!isnan(value))
        append_row(out, label, LABEL_WIDTH, &cell, 1, CELL_WIDTH);
}

static void append_bits(struct buffer *out, const struct summary *summary)
{
    struct short_text titles[SUMMARY_MAX_COLUMNS];
    for (size_t i = 0; i < summary->column_count; i++)
        snprintf(titles[i].text, sizeof titles[i].text, "%s", summary->columns[i].title);
    append_row(out, "Bits a reading", LABEL_WIDTH, titles, summary->column_count, CELL_WIDTH);
    if (summary->model->cadence_s) {
        append_figures(out, summary, "  I(X;M), readings independent", FIGURE(independent_bound_bits),
                       three_digits);
        append_figures(out, summary, "  I(X;M), given earlier messages", FIGURE(bound_bits), three_digits);
    } else {
        append_figures(out, summary, "  I(X;M)", FIGURE(bound_bits), three_digits);
    }
    append_figures(out, summary, "  payload sent", FIGURE(payload_bits), three_digits);
}

static void append_bytes(struct buffer *out, const struct summary *summary)
{
    struct short_text cells[SUMMARY_MAX_COLUMNS];
    for (size_t i = 0; i < summary->column_count; i++) {
        const struct summary_column *column = &summary->columns[i];
        snprintf(cells[i].text, sizeof cells[i].text, "%s%.20s", column->counted ? "counted " : "",
                 three_digits(column->stream_bytes).text);
    }
    buffer_printf(out, "Bytes, %s\n",
                  summary->link == LINK_OPEN ? "on an open connection" : "reconnecting for each block");
    append_row(out, "  TCP stream, a reading", LABEL_WIDTH, cells, summary->column_count, CELL_WIDTH);
    append_figures(out, summary, "  billed, a month", FIGURE(billed_bytes_per_month), format_size);
}

static void append_errors(struct buffer *out, const struct summary *summary)
{
    char *title = error_title(summary->model);
    if (title[0] >= 'a' && title[0] <= 'z')
        title[0] += 'A' - 'a';
    append_row(out, title, LABEL_WIDTH, NULL, 0, 0);
    free(title);
    append_figures(out, summary, "  each reading's prediction", FIGURE(error), four_digits);
    append_figures(out, summary, "  as served, waiting for blocks", FIGURE(served_error), four_digits);
    append_reference(out, "  uncompressed model", summary->uncompressed_error, four_digits);
    append_reference(out, "  persistence", summary->persistence_error, four_digits);
    if (isnan(summary->columns[0].accuracy))
        return;
    buffer_append_text(out, "Accuracy\n");
    append_figures(out, summary, "  each reading's prediction", FIGURE(accuracy), format_share);
    append_reference(out, "  uncompressed model", summary->uncompressed_accuracy, format_share);
    append_reference(out, "  persistence", summary->persistence_accuracy, format_share);
}

void summary_format(const struct summary *summary, struct buffer *out)
{
    append_bits(out, summary);
    append_bytes(out, summary);
    append_errors(out, summary);
    buffer_printf(out, "I(X;M) is the %s estimate at the same error; a good code can get under it.\n",
                  summary->bound_estimator);
    if (summary->model->cadence_s)
        buffer_append_text(out,
                           "Readings are not independent: what earlier messages said is never sent again.\n");
}
