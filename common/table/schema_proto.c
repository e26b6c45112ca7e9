#include "table/schema_proto.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Slipcast__Column *column_to_message(struct column *column)
{
    Slipcast__Column *message = allocate(1, sizeof *message);
    slipcast__column__init(message);
    message->name = column->name;
    message->unit = column->unit && *column->unit ? column->unit : NULL;
    message->kind = column->kind;
    message->has_reason = column->reason != IGNORED_NOT;
    message->reason = column->reason;
    message->fills = column->fills;
    message->n_fills = column->fill_count;
    message->has_fills_given = message->fills_given = column->fills_given;
    message->labels = column->labels;
    message->n_labels = column->label_count;
    message->has_full_turn = column->kind == COLUMN_ANGLE;
    message->full_turn = column->full_turn;
    message->has_usual_low = message->has_usual_high = true;
    message->usual_low = column->usual_low;
    message->usual_high = column->usual_high;
    return message;
}

Slipcast__Schema *schema_to_message(const struct schema *schema)
{
    Slipcast__Schema *message = allocate(1, sizeof *message);
    slipcast__schema__init(message);
    message->n_columns = schema->column_count;
    message->columns = allocate(schema->column_count, sizeof(Slipcast__Column *));
    for (size_t i = 0; i < schema->column_count; i++)
        message->columns[i] = column_to_message(&schema->columns[i]);
    message->timed = schema->timed;
    message->time_columns = schema->time_columns;
    message->n_time_columns = schema->time_column_count;
    message->date_order = schema->date_order;
    message->has_epoch_times = message->epoch_times = schema->epoch_times;
    message->zone = schema->zone;
    message->cadence_s = schema->cadence_s;
    message->decimal_mark = schema->decimal_mark;
    message->has_ragged = message->ragged = schema->ragged;
    message->where = schema->where;
    message->n_where = schema->where_count;
    message->missing_words = schema->missing_words;
    message->n_missing_words = schema->missing_word_count;
    message->encoding = schema->encoding;
    message->header_names = schema->header_names;
    return message;
}

void schema_message_free(Slipcast__Schema *message)
{
    if (!message)
        return;
    for (size_t i = 0; i < message->n_columns; i++)
        free(message->columns[i]);
    free(message->columns);
    free(message);
}

static bool column_is_valid(const Slipcast__Column *message)
{
    return message->kind <= COLUMN_IGNORED && message->reason <= IGNORED_BY_OPTION &&
           message->n_fills <= COLUMN_MAX_FILLS && message->n_labels <= COLUMN_MAX_LABELS &&
           isfinite(message->usual_low) && isfinite(message->usual_high) &&
           message->usual_low <= message->usual_high &&
           (message->kind != COLUMN_ANGLE || (message->full_turn >= 1 && message->full_turn <= 1e6));
}

static bool is_valid(const Slipcast__Schema *message)
{
    enum { MOST_LISTED = 1024 };
    const int64_t longest_cadence_s = INT64_C(1) << 40;
    if (message->n_columns > TABLE_MAX_COLUMNS || message->date_order > DATE_YEAR_FIRST ||
        message->decimal_mark > DECIMAL_COMMA || message->cadence_s < 0 ||
        message->cadence_s > longest_cadence_s || (message->timed != 0) != (message->cadence_s > 0) ||
        message->n_time_columns + message->n_where + message->n_missing_words > MOST_LISTED)
        return false;
    for (size_t i = 0; i < message->n_columns; i++)
        if (!column_is_valid(message->columns[i]))
            return false;
    return true;
}

static struct column borrow_column(const Slipcast__Column *message)
{
    struct column column = {
        .name = message->name,
        .unit = message->unit,
        .kind = (enum column_kind)message->kind,
        .reason = (enum ignored_reason)message->reason,
        .fill_count = message->n_fills,
        .fills_given = message->fills_given,
        .labels = message->labels,
        .label_count = message->n_labels,
        .full_turn = message->full_turn,
        .usual_low = message->usual_low,
        .usual_high = message->usual_high,
    };
    for (size_t i = 0; i < message->n_fills; i++)
        column.fills[i] = message->fills[i];
    return column;
}

struct schema *schema_from_message(const Slipcast__Schema *message, struct error *err)
{
    if (!message || !is_valid(message)) {
        error_set(err, STATUS_FAILED, "the description of the columns is damaged");
        return NULL;
    }
    struct schema borrowed = {
        .columns = allocate(message->n_columns, sizeof(struct column)),
        .column_count = message->n_columns,
        .timed = message->timed,
        .time_columns = message->time_columns,
        .time_column_count = message->n_time_columns,
        .date_order = (enum date_order)message->date_order,
        .epoch_times = message->epoch_times,
        .zone = message->zone,
        .cadence_s = message->cadence_s,
        .decimal_mark = (enum decimal_mark)message->decimal_mark,
        .ragged = message->ragged,
        .where = message->where,
        .where_count = message->n_where,
        .missing_words = message->missing_words,
        .missing_word_count = message->n_missing_words,
        .encoding = message->encoding,
        .header_names = message->header_names,
    };
    for (size_t i = 0; i < message->n_columns; i++)
        borrowed.columns[i] = borrow_column(message->columns[i]);
    struct schema *schema = schema_copy(&borrowed);
    free(borrowed.columns);
    return schema;
}
