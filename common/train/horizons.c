#include "train/horizons.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>

static bool check_length(int64_t duration_s, int64_t cadence_s, struct error *err)
{
    return duration_s / cadence_s <= TARGET_MAX_STEPS ||
           FAIL_USAGE(err, "%s is more than %d readings of %s; give a longer --cadence",
                      format_duration(duration_s).text, TARGET_MAX_STEPS, format_duration(cadence_s).text);
}

bool horizons_check_duration(int64_t duration_s, int64_t cadence_s, struct error *err)
{
    if (duration_s % cadence_s)
        return FAIL_USAGE(
            err, "%s is not a multiple of the %s between readings; choose one that is, or give --cadence",
            format_duration(duration_s).text, format_duration(cadence_s).text);
    return check_length(duration_s, cadence_s, err);
}

/* The unit that a duration ends in. */
static int64_t unit_of(const char *text)
{
    size_t length = strlen(text);
    while (length && !strchr("0123456789.", text[length - 1]))
        length--;
    char *one = text_printf("1%s", text + length);
    int64_t unit_s = 0;
    struct error ignored;
    if (!text[length] || !parse_duration(one, &unit_s, &ignored))
        unit_s = INT64_MAX;
    free(one);
    return unit_s;
}

/* `wanted` has a place for each number of cadences. Cuts `text` up. */
static bool mark_range(bool *wanted, char *text, char *dots, int64_t cadence_s, struct error *err)
{
    *dots = '\0';
    char *end = dots + 2, *slash = strchr(end, '/');
    if (slash)
        *slash = '\0';
    int64_t first_s = 0, last_s = 0, step_s = MIN(unit_of(text), unit_of(end));
    if (!parse_duration(text, &first_s, err) || !parse_duration(end, &last_s, err) ||
        (slash && !parse_duration(slash + 1, &step_s, err)) || !check_length(last_s, cadence_s, err))
        return false;
    if (last_s < first_s || !step_s)
        return FAIL_USAGE(err, "a range runs upwards, as in 1h..24h");
    if (!slash && (last_s - first_s) % step_s)
        step_s = 1;
    bool any = false;
    for (int64_t at_s = 0; at_s <= last_s; at_s += cadence_s)
        if (at_s >= first_s && (at_s - first_s) % step_s == 0)
            any = wanted[at_s / cadence_s] = true;
    return any || FAIL_USAGE(err, "nothing in that range is a multiple of the %s between readings",
                             format_duration(cadence_s).text);
}

static bool mark_item(bool *wanted, char *text, int64_t cadence_s, struct error *err)
{
    text += strspn(text, " ");
    char *dots = strstr(text, "..");
    if (dots)
        return mark_range(wanted, text, dots, cadence_s, err);
    int64_t horizon_s = 0;
    if (!parse_duration(text, &horizon_s, err) || !horizons_check_duration(horizon_s, cadence_s, err))
        return false;
    wanted[horizon_s / cadence_s] = true;
    return true;
}

bool horizons_parse(struct model *model, const char *text, struct error *err)
{
    bool *wanted = allocate(TARGET_MAX_STEPS + 1, sizeof *wanted), ok = true;
    char *copy = duplicate_text(text);
    for (char *rest = copy; ok && rest;)
        ok = mark_item(wanted, strsep(&rest, ","), model->cadence_s, err);
    model->horizons_s = allocate(TARGET_MAX_STEPS + 1, sizeof(int64_t));
    for (int64_t steps = 0; steps <= TARGET_MAX_STEPS; steps++)
        if (wanted[steps])
            model->horizons_s[model->horizon_count++] = steps * model->cadence_s;
    free(copy);
    free(wanted);
    return ok || FAIL_WITHIN(err, "--horizon %s", text);
}
