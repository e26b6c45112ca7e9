#include "stream/vitals.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>

enum { LEAST_MISSING = 3, LEAST_STUCK = 24, LEAST_CHANGES = 48 };

void vitals_add(struct vital *vitals, const struct model *model, const double *values)
{
    for (size_t column = 0; column < model->schema->column_count; column++) {
        struct vital *vital = &vitals[column];
        if (isnan(values[column])) {
            vital->missing_for++;
            continue;
        }
        bool changed = values[column] != vital->value;
        vital->value = values[column];
        vital->readings++;
        vital->changes += changed;
        vital->missing_for = 0;
        vital->same_for = changed ? 0 : vital->same_for + 1;
    }
}

static bool is_dead(const struct vital *vital, uint64_t day)
{
    bool was_lively =
        vital->changes >= LEAST_CHANGES && 2 * vital->changes > vital->readings - vital->same_for;
    return vital->missing_for >= MAX(day, LEAST_MISSING) ||
           (was_lively && vital->same_for >= MAX(2 * day, LEAST_STUCK));
}

void vitals_report(const struct vital *vitals, const struct model *model, struct score_report *report)
{
    uint64_t day = model->cadence_s ? (uint64_t)(DAY_S / model->cadence_s) : SCORE_UNTIMED_DAY;
    report->dead_count = 0;
    for (size_t column = 0; column < model->schema->column_count; column++) {
        if (!is_dead(&vitals[column], day) || !model_reads_column(model, column))
            continue;
        if (report->dead_count < SCORE_MAX_DEAD)
            report->dead[report->dead_count] = column;
        report->dead_count++;
    }
}

void vitals_save(const struct vital *vitals, const struct model *model, struct buffer *out)
{
    for (const struct vital *vital = vitals; vital < vitals + model->schema->column_count; vital++) {
        buffer_put_double(out, vital->value);
        buffer_put_varint(out, vital->readings);
        buffer_put_varint(out, vital->changes);
        buffer_put_varint(out, vital->missing_for);
        buffer_put_varint(out, vital->same_for);
    }
}

void vitals_restore(struct vital *vitals, const struct model *model, struct cursor *in)
{
    for (struct vital *vital = vitals; vital < vitals + model->schema->column_count; vital++) {
        vital->value = cursor_double(in);
        vital->readings = cursor_varint(in);
        vital->changes = cursor_varint(in);
        vital->missing_for = cursor_varint(in);
        vital->same_for = cursor_varint(in);
    }
}
