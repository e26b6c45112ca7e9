/* What was settled about a file: its columns, and how its times and numbers are written. A model keeps one,
 * so that later files and live feeds are read as the training data was. A schema owns all its strings. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    TABLE_MAX_COLUMNS = 16384,
    TABLE_MAX_LINE_BYTES = 1 << 20,
    TABLE_MAX_CELLS = 1000000000, /* of data that is loaded whole */
    COLUMN_MAX_LABELS = 1024,
    COLUMN_MAX_FILLS = 16,
};

/* A reading holds one double a column, NaN if it is missing and otherwise finite. */
enum column_kind {
    COLUMN_NUMBER,
    COLUMN_ANGLE, /* as written, in units of which `full_turn` make a circle; compass points are converted */
    COLUMN_COUNTER, /* the running total as written: see counter_increase() */
    COLUMN_TEXT,    /* an index into `labels`; a label that is not among them is missing */
    COLUMN_IGNORED, /* no input unless asked for; holds its numbers if it has any, except for the time */
};

enum ignored_reason {
    IGNORED_NOT,
    IGNORED_TIME, /* the time or a piece of it */
    IGNORED_ROW_NUMBER,
    IGNORED_IDENTIFIER,
    IGNORED_CONSTANT,
    IGNORED_EMPTY,
    IGNORED_FREE_TEXT, /* too many different texts to be classes */
    IGNORED_BY_OPTION,
};

struct column {
    char *name; /* as in the header, without padding; any bytes but NUL */
    char *unit; /* from the name's brackets or a row of units; "" if none is stated */
    enum column_kind kind;
    enum ignored_reason reason;
    double fills[COLUMN_MAX_FILLS]; /* numbers that mean missing; readings have NaN in their place */
    size_t fill_count;
    bool fills_given; /* by --fill, so that no other number is ever taken for one */
    char **labels;    /* sorted; of a text column, or an ignored one whose readings hold their indices */
    size_t label_count;
    double full_turn; /* of an angle: 360, 36 or 2π */
    /* The range of the values without wild spikes. Readings are not clipped: clip to it before measuring a
     * scale. */
    double usual_low, usual_high;
    bool optional; /* a file may lack it, and then it is missing. Never stored */
};

enum date_order { DATE_ORDER_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST, DATE_YEAR_FIRST };
enum decimal_mark { DECIMAL_UNKNOWN, DECIMAL_POINT, DECIMAL_COMMA };

struct schema {
    struct column *columns;
    size_t column_count;

    bool timed;
    char **time_columns; /* names; they need not be among `columns` */
    size_t time_column_count;
    enum date_order date_order; /* of dates such as 01/02/2024 */
    bool epoch_times;           /* 2013110100 counts seconds, and is no date */
    char *zone;                 /* --timezone, for times that state none; NULL if it was not given */
    int64_t cadence_s;          /* the usual step between readings; 0 without times */

    enum decimal_mark decimal_mark;
    bool ragged;  /* rows leave out their empty last cells, so a short one is not torn */
    char **where; /* COLUMN=VALUE; applies to any later file that has the column */
    size_t where_count;
    char **missing_words; /* --missing, beyond those that always mean missing */
    size_t missing_word_count;
    char *encoding;     /* --encoding, or NULL */
    char *header_names; /* --columns, for files without a header, or NULL */
};

void column_free(struct column *column);
void schema_free(struct schema *schema);
struct schema *schema_copy(const struct schema *schema);

/* A copy with these columns only, in this order. */
struct schema *schema_subset(const struct schema *schema, const size_t *columns, size_t count);

/* Whatever the case and padding, and with or without the unit: "t" finds "T (degC)". The error for a name
 * that is not there, a usage error, offers the nearest. */
bool schema_find(const struct schema *schema, const char *name, size_t *column, struct error *err);

/* The columns that a repeated option names, in order and each once. Each of `lists` is one name, or else
 * several with commas between. The caller frees *columns. */
bool schema_find_all(const struct schema *schema, const char *const *lists, size_t list_count,
                     size_t **columns, size_t *count, struct error *err);

/* Whatever the case. */
bool column_find_label(const struct column *column, const char *label, size_t *index);

/* "number", "angle", "counter", "text" or "ignored". */
const char *column_kind_name(enum column_kind kind);

/* Completes "it is ...": "constant", "a row number". */
const char *ignored_reason_text(enum ignored_reason reason);

/* What a counter gained between two readings, allowing for a reset; NaN if either is missing. */
double counter_increase(double before, double now);
