/* Made-up data, and small models trained on it in a moment. Failures fail the test. */
#pragma once

#include "train/train.h"

#define STATION_START_S INT64_C(1577836800) /* 2020-01-01T00:00:00Z */

/* Appends hourly CSV with the columns time, temp, humidity, pressure, rain, wind_speed and wind_dir: a daily
 * cycle and drifting weather, with no gaps. A longer record with the same seed begins with the shorter. */
void station_csv(size_t rows, uint64_t seed, struct buffer *out);

/* Appends CSV without times: inputs x1 to x4, the number y, and `label`, which is low, middle or high. */
void samples_csv(size_t rows, uint64_t seed, struct buffer *out);

/* Reads CSV text by itself, or as the model's columns if `model` is not NULL. */
struct table *table_of_text(const char *text, const struct model *model);

enum small_model {
    SMALL_FORECAST,   /* station: temp at 1h..6h, 2 bits a reading */
    SMALL_EVENT,      /* station: rain>0 at 1h and 3h, 1 bit */
    SMALL_REGRESSION, /* samples: y, 3 bits */
    SMALL_CLASSIFIER, /* samples: label, 1.5 bits */
};

/* Has its id, which differs from seed to seed. Train once for a group of tests. */
struct model *small_model(enum small_model kind, uint64_t seed);

/* Fresh readings for such a model, as its columns. */
struct table *small_model_readings(const struct model *model, size_t rows, uint64_t seed);
