#include "commands.h"

#include "base/log.h"
#include "base/memory.h"
#include "info/mutual.h"
#include "report/figures_json.h"
#include "table/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct settings {
    struct text_list x, y;
    enum mutual_method method;
    size_t neighbours;
    int64_t seed;
    bool json;
    struct table_options reading;
};

static const struct option_spec specs[] = {
    {"x", OPTION_LIST, offsetof(struct settings, x), "COLS", "the columns of one side", .required = true},
    {"y", OPTION_LIST, offsetof(struct settings, y), "COLS", "the columns of the other", .required = true},
    {"method", OPTION_CHOICE, offsetof(struct settings, method), MUTUAL_METHOD_CHOICES,
     .help = "adaptive bins, kernel density with Scott's or a cross-validated bandwidth, a variational lower "
             "bound, or nearest neighbours (default: knn)"},
    {"neighbours", OPTION_SIZE, offsetof(struct settings, neighbours), "K",
     "for knn: more give less variance and more bias (default: 3)", .min = 1, .max = MUTUAL_MAX_NEIGHBOURS},
    {"seed", OPTION_INTEGER, offsetof(struct settings, seed), "N",
     .help = "for breaking ties and splitting the rows (default: 1)"},
    {"json", OPTION_FLAG, offsetof(struct settings, json), .help = "print JSON"},
    {"Reading data", OPTION_GROUP, offsetof(struct settings, reading), .group = table_option_specs},
    {0},
};

static const struct usage usage = {
    "slipcast mi",
    "DATA... --x COLS --y COLS",
    "Estimate the mutual information between two sets of columns, in bits.\n\n"
    "Text columns are classes, and so are numbers with few different values. Rows that lack a value are left "
    "out. The standard error covers chance, not bias: a warning says when the sample is too small for the "
    "estimate.",
    "slipcast mi examples/jfk-2013.csv --x temp,humidity --y visibility\n"
    "slipcast mi examples/jfk-2013.csv --x temp --y dewpoint --method variational --json",
    specs,
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
};

struct side {
    size_t *columns, width;
    double *values;
    bool *is_class;
};

static void side_free(struct side *side)
{
    free(side->columns);
    free(side->values);
    free(side->is_class);
}

static bool has_values(const struct table *table, size_t column)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (!isnan(table_row(table, row)[column]))
            return true;
    return false;
}

static bool side_find(struct side *side, const struct table *table, const struct text_list *names,
                      struct error *err)
{
    if (!schema_find_all(table->schema, names->items, names->count, &side->columns, &side->width, err))
        return false;
    side->values = allocate(table->row_count * side->width, sizeof *side->values);
    side->is_class = allocate(side->width, sizeof *side->is_class);
    for (size_t i = 0; i < side->width; i++) {
        const struct column *column = &table->schema->columns[side->columns[i]];
        if (!has_values(table, side->columns[i]))
            return FAIL(err, "column '%s' holds no numbers or classes%s%s; see slipcast inspect",
                        column->name, column->reason ? ": it is " : "",
                        column->reason ? ignored_reason_text(column->reason) : "");
        side->is_class[i] = column->kind == COLUMN_TEXT;
    }
    return true;
}

/* Copies a reading into place `at`, and says whether it is complete. */
static bool side_take(struct side *side, const double *reading, size_t at)
{
    for (size_t i = 0; i < side->width; i++) {
        side->values[at * side->width + i] = reading[side->columns[i]];
        if (isnan(reading[side->columns[i]]))
            return false;
    }
    return true;
}

static void print_json(const struct mutual_estimate *estimate, enum mutual_method method, size_t rows,
                       size_t left_out)
{
    json_t *json = json_pack(
        "{s:f, s:f, s:s, s:s, s:I, s:I, s:o, s:b, s:s?}", "bits", estimate->bits, "standard_error_bits",
        estimate->standard_error_bits, "method", mutual_method_name(method), "setting", estimate->setting,
        "rows", (json_int_t)rows, "rows_left_out", (json_int_t)left_out, "quarter_sample_bits",
        json_figure(estimate->quarter_bits), "sample_too_small", estimate->warning[0] != 0, "warning",
        estimate->warning[0] ? estimate->warning : NULL);
    json_print_figures(json);
}

static bool estimate_sides(const struct table *table, struct side *x, struct side *y,
                           const struct settings *settings, struct error *err)
{
    size_t rows = 0;
    for (size_t row = 0; row < table->row_count; row++)
        rows += side_take(x, table_row(table, row), rows) && side_take(y, table_row(table, row), rows);
    const struct mutual_options options = {settings->method, settings->neighbours, table->schema->timed,
                                           (uint64_t)settings->seed};
    struct mutual_estimate estimate;
    if (!mutual_estimate(&(struct variable){x->width, x->values, x->is_class},
                         &(struct variable){y->width, y->values, y->is_class}, rows, &options, &estimate,
                         err))
        return false;
    if (rows < table->row_count)
        log_info("left out %zu of %zu rows that lack a value", table->row_count - rows, table->row_count);
    if (estimate.warning[0])
        log_warning("%s", estimate.warning);
    if (settings->json)
        print_json(&estimate, settings->method, rows, table->row_count - rows);
    else
        printf("%.4f bits, standard error %.4f (%s: %s; %zu rows)\n", estimate.bits,
               estimate.standard_error_bits, mutual_method_name(settings->method), estimate.setting, rows);
    return true;
}

static bool estimate_files(const struct options *options, const struct settings *settings, struct error *err)
{
    if (options_given(options, "neighbours") && settings->method != MUTUAL_KNN)
        return FAIL_USAGE(err, "--neighbours applies to --method knn only");
    struct table *table =
        table_load(options->operands.items, options->operands.count, &settings->reading, err);
    if (!table)
        return false;
    struct side x = {0}, y = {0};
    bool ok = side_find(&x, table, &settings->x, err) && side_find(&y, table, &settings->y, err) &&
              estimate_sides(table, &x, &y, settings, err);
    side_free(&x);
    side_free(&y);
    table_free(table);
    return ok;
}

bool command_mi(int argc, char **argv, struct error *err)
{
    struct settings settings = {.method = MUTUAL_KNN, .seed = 1};
    struct options options;
    if (!options_parse(&options, &usage, &settings, argc, argv, err))
        return false;
    bool ok = estimate_files(&options, &settings, err);
    options_free(&options);
    return ok;
}
