#include "support/models.h"

#include "base/memory.h"
#include "base/units.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/tasks.h"

enum { TRAINING_ROWS = 1200 };

void station_csv(size_t rows, uint64_t seed, struct buffer *out)
{
    struct random rng = {seed};
    double warmth = 0, front = 0, pressure = 0, east = 0, north = 0;
    buffer_append_text(out, "time,temp,humidity,pressure,rain,wind_speed,wind_dir\n");
    for (size_t row = 0; row < rows; row++) {
        /* A front shows in the pressure first, and then brings cold, damp air. */
        front = 0.95 * front + 0.3 * random_normal(&rng);
        pressure = 0.97 * pressure - 0.4 * front + 0.05 * random_normal(&rng);
        warmth = 0.96 * warmth - 0.3 * front + 0.2 * random_normal(&rng);
        east = 0.9 * east + 0.3 * front + random_normal(&rng);
        north = 0.9 * north + random_normal(&rng);
        const double day = sin(2 * M_PI * ((double)(row % 24) - 9) / 24);
        const double humidity = 65 - 10 * day + 9 * front + 2 * random_normal(&rng);
        const double rain = front + 0.3 * random_normal(&rng) - 0.8;
        buffer_printf(out, "%s,%.1f,%.0f,%.1f,%.1f,%.1f,%.0f\n",
                      format_time(STATION_START_S + (int64_t)row * HOUR_S).text, 12 + 4 * day + warmth,
                      CLAMP(humidity, 5, 100), 1013 + pressure, MAX(2 * rain, 0), hypot(east, north),
                      180 + atan2(east, north) * 180 / M_PI);
    }
}

void samples_csv(size_t rows, uint64_t seed, struct buffer *out)
{
    static const char *const labels[] = {"low", "middle", "high"};
    struct random rng = {seed};
    buffer_append_text(out, "x1,x2,x3,x4,y,label\n");
    for (size_t row = 0; row < rows; row++) {
        double x[4];
        for (size_t i = 0; i < COUNT_OF(x); i++)
            x[i] = random_normal(&rng);
        const double y = x[0] - 0.5 * x[1] + 0.5 * fabs(x[2]) + 0.2 * random_normal(&rng);
        buffer_printf(out, "%.3f,%.3f,%.3f,%.3f,%.3f,%s\n", x[0], x[1], x[2], x[3], y,
                      labels[(y > -0.1) + (y > 0.9)]);
    }
}

struct table *table_of_text(const char *text, const struct model *model)
{
    struct error err;
    struct scratch *scratch = scratch_create();
    const char *path = scratch_write(scratch, "data.csv", text);
    struct table *table =
        model ? table_load_as(model->schema, &path, 1, NULL, &err) : table_load(&path, 1, NULL, &err);
    scratch_destroy(scratch);
    assert_ok(table, &err);
    return table;
}

static struct table *make_table(bool timed, size_t rows, uint64_t seed, const struct model *model)
{
    struct buffer text = {0};
    (timed ? station_csv : samples_csv)(rows, seed, &text);
    struct table *table = table_of_text(buffer_text(&text), model);
    buffer_free(&text);
    return table;
}

struct model *small_model(enum small_model kind, uint64_t seed)
{
    static const struct {
        struct wish wish;
        double bits;
    } tasks[] = {
        [SMALL_FORECAST] = {{.target = "temp", .horizon = "1h..6h"}, 2},
        [SMALL_EVENT] = {{.target = "rain>0", .horizon = "1h,3h"}, 1},
        [SMALL_REGRESSION] = {{.target = "y", .excluded = "label"}, 3},
        [SMALL_CLASSIFIER] = {{.target = "label", .excluded = "y"}, 1.5},
    };
    struct train_options options = options_of_wish(&tasks[kind].wish);
    options.seed = (int64_t)seed;
    options.quick = true;
    struct error err;
    struct table *table = make_table(options.task.horizon != NULL, TRAINING_ROWS, seed, NULL);
    struct model *model = train_model(table, &options, (struct goal){GOAL_BITS, tasks[kind].bits}, &err);
    table_free(table);
    assert_ok(model, &err);
    struct buffer file = {0};
    model_pack(model, &file);
    buffer_free(&file);
    return model;
}

struct table *small_model_readings(const struct model *model, size_t rows, uint64_t seed)
{
    return make_table(model->cadence_s > 0, rows, seed, model);
}
