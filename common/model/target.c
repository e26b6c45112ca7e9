#include "model/target.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void target_free(struct target *target)
{
    for (size_t i = 0; target->labels && i < target->width; i++)
        free(target->labels[i]);
    free((void *)target->labels);
    free(target->classes);
    free(target->name);
}

static char *label_of(const struct target *target, const struct column *column, size_t index)
{
    if (target->kind == TARGET_EVENT)
        return duplicate_text(index ? "true" : "false");
    if (column->kind == COLUMN_TEXT)
        return duplicate_text(column->labels[(size_t)target->classes[index]]);
    return text_printf("%.15g", target->classes[index]);
}

void target_set_labels(struct target *target, const struct column *column)
{
    target->labels = (char **)allocate(target->width, sizeof(char *));
    for (size_t i = 0; i < target->width; i++)
        target->labels[i] = label_of(target, column, i);
}

const char *target_unit(const struct target *target, const struct schema *schema)
{
    const bool has_unit = target->kind == TARGET_NUMBER || target->kind == TARGET_INCREASE;
    return has_unit ? schema->columns[target->column].unit : "";
}

char *target_name_at(const struct target *target, int64_t horizon_s)
{
    if (horizon_s < 0)
        return duplicate_text(target->name);
    if (target->in_days && horizon_s % DAY_S == 0)
        return text_printf("%s+%" PRId64 "d", target->name, horizon_s / DAY_S);
    /* Hours also beyond a day, so that 1h..48h names its columns alike. */
    if (horizon_s % HOUR_S == 0)
        return text_printf("%s+%" PRId64 "h", target->name, horizon_s / HOUR_S);
    return text_printf("%s+%s", target->name, format_duration(horizon_s).text);
}

double target_angle(const struct target *target, const struct schema *schema, const float *sine_cosine)
{
    const double turns = atan2((double)sine_cosine[0], (double)sine_cosine[1]) / (2 * M_PI);
    return (turns < 0 ? turns + 1 : turns) * schema->columns[target->column].full_turn;
}

size_t target_likeliest(const struct target *target, const float *probabilities)
{
    size_t best = 0;
    for (size_t i = 1; i < target->width; i++)
        if (probabilities[i] > probabilities[best])
            best = i;
    return best;
}
