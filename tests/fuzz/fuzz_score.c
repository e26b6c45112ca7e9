/* Any bytes as a station's daily score, and as the saved state of a scorer and of a budget, which then run.
 */
#include "fuzz/fuzz.h"

#include "stream/budget.h"
#include "stream/score.h"
#include "support/models.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct model *model;
    static struct table *readings;
    if (!model) {
        model = small_model(SMALL_FORECAST, 1);
        model->id = 1; /* within a fuzzer's reach */
        readings = small_model_readings(model, 3, 2);
    }
    struct error err;
    struct score_report report;
    if (score_unpack(model, bytes, size, &report, &err)) {
        struct score_trend trend = {0};
        score_trend_add_report(&trend, model, &report);
        score_judge(&trend, model);
        if (report.dead_count > 0 && report.dead[0] >= model->schema->column_count)
            abort();
    }

    struct sending *sending = sending_create(model);
    struct scorer *scorer = scorer_create(model);
    struct budget *budget = budget_create(model, &(struct rule){.cap_bytes = 100000, .max_delay_s = 7200});
    struct buffer out = {0};
    scorer_restore(scorer, bytes, size, &err);
    budget_restore(budget, bytes, size, &err);
    for (size_t row = 0; row < readings->row_count; row++) {
        int64_t time_s = readings->times_s[row];
        sending_add(sending, time_s, table_row(readings, row));
        if (budget_reading(budget, sending, time_s, false, time_s)) {
            sending_close(sending, &out);
            budget_closed(budget, time_s);
        }
        if (budget_wake_s(budget, time_s) < 1)
            abort();
        scorer_add(scorer, sending, time_s, table_row(readings, row));
        scorer_take_report(scorer, &out);
    }
    buffer_free(&out);
    budget_free(budget);
    scorer_free(scorer);
    sending_free(sending);
    return 0;
}
