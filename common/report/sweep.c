#include "report/sweep.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/units.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { TRAINING_FIGURE_ROWS = 10000, LEAST_TEST_ROWS = 10, BASELINE_JOBS = 2 };

/* Some rows of a table, with the columns of `schema`, which it must have. */
static struct table *table_part(const struct table *table, const struct schema *schema, const size_t *rows,
                                size_t count)
{
    struct table *part = allocate(1, sizeof *part);
    part->schema = schema_copy(schema);
    part->row_count = count;
    part->times_s = allocate(count, sizeof(int64_t));
    part->values = allocate(count * schema->column_count, sizeof(double));
    size_t *sources = allocate(schema->column_count, sizeof(size_t)), source = 0;
    for (size_t column = 0; column < schema->column_count; column++) {
        while (strcmp(table->schema->columns[source].name, schema->columns[column].name) != 0)
            source = (source + 1) % table->schema->column_count;
        sources[column] = source;
    }
    for (size_t i = 0; i < count; i++) {
        part->times_s[i] = schema->timed ? table->times_s[rows[i]] : (int64_t)i + 1;
        for (size_t column = 0; column < schema->column_count; column++)
            part->values[i * schema->column_count + column] = table_row(table, rows[i])[sources[column]];
    }
    free(sources);
    return part;
}

/* The table's rows, with the training rows first. Returns how many those are. */
static size_t split_rows(const struct table *table, bool set_aside, size_t *rows)
{
    size_t count = table->row_count;
    for (size_t row = 0; row < count; row++)
        rows[row] = row;
    if (!set_aside)
        return count;
    if (table->schema->timed)
        return count - MIN(count / 4, (size_t)MAX(365 * DAY_S / MAX(table->schema->cadence_s, 1), 365));
    random_shuffle(&(struct random){1}, rows, count);
    return count - count / 5;
}

static bool prepare(struct sweep *sweep, const struct table *table, const char *test_path,
                    const struct table_options *reading, struct progress *progress, struct error *err)
{
    size_t *rows = allocate(table->row_count, sizeof(size_t));
    size_t training = split_rows(table, !test_path, rows), rest = table->row_count - training;
    if (test_path) {
        sweep->trainer = trainer_prepare(table, &sweep->plan.training, progress, err);
    } else if (rest < LEAST_TEST_ROWS) {
        error_set(err, STATUS_FAILED, "%zu readings are too few to set some aside for the test",
                  table->row_count);
    } else {
        struct table *part = table_part(table, table->schema, rows, training);
        part->summaries = table->summaries;
        sweep->trainer = trainer_prepare(part, &sweep->plan.training, progress, err);
        part->summaries = NULL;
        table_free(part);
    }
    if (sweep->trainer) {
        const struct schema *schema = sweep->trainer->data->model->schema;
        sweep->training = table_part(table, schema, rows, training);
        sweep->test = test_path ? table_load_as(schema, &test_path, 1, reading, err)
                                : table_part(table, schema, rows + training, rest);
    }
    free(rows);
    return sweep->trainer && sweep->test && rule_check(&sweep->plan.rule, sweep->trainer->data->model, err);
}

/* The newest readings of a time series, or an even sample of other data. */
static struct table *training_sample(const struct table *training)
{
    size_t total = training->row_count, count = MIN(total, TRAINING_FIGURE_ROWS);
    size_t *rows = allocate(count, sizeof(size_t));
    for (size_t i = 0; i < count; i++)
        rows[i] = training->schema->timed ? total - count + i : i * total / count;
    struct table *sample = table_part(training, training->schema, rows, count);
    free(rows);
    return sample;
}

struct work {
    struct sweep *sweep;
    const struct table *training_sample;
    const struct contest *contest;
    size_t job_count;

    pthread_mutex_t lock; /* of what follows */
    struct progress *progress;
    size_t finished;
    bool failed;
    struct error *err;
};

static void measure(struct sweep_figures *figures, const struct sweep_point *point, const struct table *table,
                    enum link_mode link, size_t first_length)
{
    struct rule rules[RATING_LENGTHS];
    usual_rules(link, rules);
    struct trial *trial = trial_create(point->model, table);
    evaluate_with_bounds(trial, rules + first_length, RATING_LENGTHS - first_length,
                         figures->lengths + first_length);
    figures->channel = trial_channel(trial, point->seed);
    trial_free(trial);
}

static bool make_point(const struct work *work, struct sweep_point *point, struct error *err)
{
    const struct sweep *sweep = work->sweep;
    point->model = trainer_make_model(sweep->trainer, (struct goal){sweep->plan.kind, point->value},
                                      point->seed, NULL, err);
    if (!point->model)
        return FAIL_WITHIN(err, "--%s %g", sweep_option_name(sweep), point->value);
    struct buffer packed = {0};
    model_pack(point->model, &packed);
    buffer_free(&packed);
    measure(&point->test, point, sweep->test, sweep->plan.rule.link, 0);
    measure(&point->training, point, work->training_sample, sweep->plan.rule.link, RATING_LENGTHS - 1);
    return true;
}

static void run_baseline(const struct work *work, bool of_readings)
{
    struct sweep *sweep = work->sweep;
    const struct sweep_plan *plan = &sweep->plan;
    bool by_bits = plan->kind == GOAL_BITS;
    if (of_readings)
        sweep->readings = baseline_send_readings(work->contest);
    else
        sweep->prediction =
            baseline_send_prediction(work->contest, by_bits ? plan->values[0] : 0.25,
                                     by_bits ? 2.5 * plan->values[plan->value_count - 1] : 12);
}

/* False once any job has failed. */
static bool report_progress(struct work *work, size_t finished, const struct error *failure)
{
    pthread_mutex_lock(&work->lock);
    work->finished += finished;
    if (failure && !work->failed)
        *work->err = *failure;
    work->failed |= failure != NULL;
    bool going = !work->failed;
    progress_show(work->progress, (double)work->finished / (double)(work->job_count + 1),
                  "sweeping: %zu of %zu done", work->finished, work->job_count);
    pthread_mutex_unlock(&work->lock);
    return going;
}

/* The longest jobs, the points with the most bits, go first. */
static void run_job(void *context, size_t index)
{
    struct work *work = context;
    size_t points = work->sweep->point_count;
    struct error err;
    bool ok = true;
    if (!report_progress(work, 0, NULL))
        return;
    if (index < points)
        ok = make_point(work, &work->sweep->points[points - 1 - index], &err);
    else
        run_baseline(work, index == points);
    report_progress(work, 1, ok ? NULL : &err);
}

static bool run_jobs(struct sweep *sweep, struct progress *progress, struct error *err)
{
    const struct sweep_plan *plan = &sweep->plan;
    sweep->point_count = plan->value_count * plan->seed_count;
    sweep->points = allocate(sweep->point_count, sizeof(struct sweep_point));
    for (size_t i = 0; i < sweep->point_count; i++) {
        sweep->points[i].value = plan->values[i / plan->seed_count];
        sweep->points[i].seed = (uint64_t)plan->training.seed + i % plan->seed_count;
    }
    struct table *sample = training_sample(sweep->training);
    struct contest *contest =
        plan->without_baselines ? NULL : contest_create(sweep->trainer, sweep->training, sweep->test);
    struct work work = {sweep,
                        sample,
                        contest,
                        sweep->point_count + (contest ? BASELINE_JOBS : 0),
                        PTHREAD_MUTEX_INITIALIZER,
                        progress,
                        .err = err};
    parallel_run(work.job_count, run_job, &work);
    contest_free(contest);
    table_free(sample);
    return !work.failed;
}

static const struct sweep_point *advise(const struct sweep *sweep)
{
    double lowest = INFINITY, fewest_bits = INFINITY;
    for (size_t value = 0; value < sweep->plan.value_count; value++)
        lowest = fmin(lowest, sweep_mean(sweep, value, 1).error);
    size_t best = 0;
    for (size_t value = 0; value < sweep->plan.value_count; value++) {
        struct sweep_mean mean = sweep_mean(sweep, value, 1);
        if (mean.error <= lowest * (1 + SWEEP_ADVISED_EXCESS) && mean.payload_bits < fewest_bits) {
            fewest_bits = mean.payload_bits;
            best = value;
        }
    }
    return &sweep->points[best * sweep->plan.seed_count];
}

/* Before the long work, and not after it. */
static bool check_test_truth(const struct sweep *sweep, struct error *err)
{
    const struct model *model = sweep->trainer->data->model;
    for (size_t row = 0; row < sweep->test->row_count; row++)
        for (size_t target = 0; target < model->target_count; target++)
            if (!isnan(table_row(sweep->test, row)[model->targets[target].column]))
                return true;
    return FAIL(err, "the test readings have no value of %s to score against; give others with --test FILE",
                model->targets[0].name);
}

struct sweep *sweep_run(const struct table *table, const char *test_path, const struct table_options *reading,
                        const struct sweep_plan *plan, struct progress *progress, struct error *err)
{
    struct sweep *sweep = allocate(1, sizeof *sweep);
    sweep->plan = *plan;
    if (!prepare(sweep, table, test_path, reading, progress, err) || !check_test_truth(sweep, err) ||
        !run_jobs(sweep, progress, err)) {
        sweep_free(sweep);
        return NULL;
    }
    progress_show(progress, 0.95, "pricing the link");
    sweep->advised = advise(sweep);
    sweep->lossless_bits = lossless_bits(sweep->advised->model, sweep->test);
    sweep->trial = trial_create(sweep->advised->model, sweep->test);
    sweep->profile = profile_create(sweep->trial, &plan->rule);
    return sweep;
}

void sweep_free(struct sweep *sweep)
{
    if (!sweep)
        return;
    profile_free(sweep->profile);
    trial_free(sweep->trial);
    for (struct sweep_point *point = sweep->points; sweep->point_count-- > 0; point++) {
        for (size_t i = 0; i < RATING_LENGTHS; i++) {
            evaluation_free(&point->test.lengths[i]);
            evaluation_free(&point->training.lengths[i]);
        }
        model_free(point->model);
    }
    free(sweep->points);
    table_free(sweep->training);
    table_free(sweep->test);
    trainer_free(sweep->trainer);
    free(sweep);
}

struct sweep_mean sweep_mean(const struct sweep *sweep, size_t value, size_t length)
{
    size_t seeds = sweep->plan.seed_count;
    struct sweep_mean mean = {.lowest_error = NAN, .highest_error = NAN};
    for (size_t seed = 0; seed < seeds; seed++) {
        const struct evaluation *one = &sweep->points[value * seeds + seed].test.lengths[length];
        mean.bound_bits += one->bound.bits / (double)seeds;
        mean.independent_bound_bits += one->bound.independent_bits / (double)seeds;
        mean.payload_bits += one->payload_bits / (double)seeds;
        mean.error += one->error / (double)seeds;
        mean.accuracy += one->accuracy / (double)seeds;
        mean.lowest_error = fmin(mean.lowest_error, one->error);
        mean.highest_error = fmax(mean.highest_error, one->error);
    }
    return mean;
}

const char *sweep_option_name(const struct sweep *sweep)
{
    return sweep->plan.kind == GOAL_BITS ? "bits" : "alpha";
}
