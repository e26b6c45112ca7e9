/* Live error. The receiver never sees a reading, so the sender scores what it serves against the readings
 * that follow, and reports a few bytes a day. No I/O. Memory is fixed, whatever the horizons: the scorer
 * follows an even sample of the predictions. */
#pragma once

#include "stream/sending.h"

enum { SCORE_USUAL_BYTES = 4, SCORE_MAX_BYTES = 48, SCORE_MAX_DEAD = 8 };
enum { SCORE_UNTIMED_DAY = 1000 }; /* readings without times that count as a day */

/* Errors are model_error()'s, to about 2%, and NaN if nothing could be scored. */
struct score_report {
    double served_error;      /* of what clients were told, the wait for a block included */
    double model_error;       /* of what they would have been told with no wait and no quantizer */
    double persistence_error; /* of repeating the last value; NaN for classes */
    uint64_t scored;        /* the predictions behind these, roughly: their weight when reports are merged */
    uint64_t skipped_lines; /* since the report before */
    size_t dead_count;      /* inputs that have been missing or stuck for a day or more */
    size_t dead[SCORE_MAX_DEAD]; /* the first of them, as columns of the model's schema */
};

/* The sender's side. The model must outlive it. */
struct scorer;

struct scorer *scorer_create(const struct model *model);
void scorer_free(struct scorer *scorer);

/* Call for each reading, after sending_add() and after closing the block if this reading closes it. */
void scorer_add(struct scorer *scorer, const struct sending *sending, int64_t time_s, const double *values);

void scorer_skip_lines(struct scorer *scorer, uint64_t count);

/* Call when closing a block. Once a day of readings it appends a report of at most
 * SCORE_MAX_BYTES, usually 4, to go with that block, and returns true. */
bool scorer_take_report(struct scorer *scorer, struct buffer *out);

/* Restoring fails, changing nothing, on damage or on the state of another model. */
void scorer_save(const struct scorer *scorer, struct buffer *out);
bool scorer_restore(struct scorer *scorer, const uint8_t *bytes, size_t size, struct error *err);

/* The receiver's side. The bytes are untrusted, and the model is the one of the block they came with. */
bool score_unpack(const struct model *model, const uint8_t *bytes, size_t size, struct score_report *report,
                  struct error *err);

void score_pack(const struct model *model, const struct score_report *report, struct buffer *out);

/* The last two weeks or so of a station, older days fading. Zero-initialise, also when the model changes. */
struct score_trend {
    double reports;
    struct error_sum served, model, persistence;
    double readings, payload_bits, rated_bits; /* without the bits of sharpening */
    double sharpened_readings;
};

void score_trend_add_report(struct score_trend *trend, const struct model *model,
                            const struct score_report *report);
void score_trend_add_block(struct score_trend *trend, const struct model *model,
                           const struct block_summary *block);

void score_trend_save(const struct score_trend *trend, struct buffer *out);
bool score_trend_restore(struct score_trend *trend, struct cursor *in);

enum drift { DRIFT_UNKNOWN /* too little evidence yet */, DRIFT_NONE, DRIFT_HIGH, DRIFT_LOW };

/* Figures are NaN while unknown. */
struct score_verdict {
    double served_error, model_error, persistence_error;
    double expected_error; /* from training; model_error is judged against it, so rare sending is no drift */
    double bits_per_reading, expected_bits_per_reading;
    enum drift error_drift; /* never DRIFT_LOW */
    enum drift bits_drift;  /* too few bits usually means stuck sensors */
};

struct score_verdict score_judge(const struct score_trend *trend, const struct model *model);

/* "unknown", "none", "high" or "low". */
const char *drift_name(enum drift drift);
