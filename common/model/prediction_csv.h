/* Predictions as CSV, for `predict`, `decode` and the receiver: `time` or `row`, a column an output, and
 * perhaps `known_at`. A class's probabilities follow its likeliest label, and an angle's sine and cosine
 * follow the angle. Lines are appended with their newline. */
#pragma once

#include "model/model.h"

/* `known_at` is left out for data without times. */
void prediction_csv_header(const struct model *model, bool known_at, struct buffer *out);

/* `known_at_s` is NULL if the header has no such column. */
void prediction_csv_row(const struct model *model, int64_t time_s, const float *outputs,
                        const int64_t *known_at_s, struct buffer *out);

/* The same for the encoder's messages, in columns m1, m2 ... */
void message_csv_header(const struct model *model, struct buffer *out);
void message_csv_row(const struct model *model, int64_t time_s, const float *message, struct buffer *out);

enum { PREDICTION_TEXT_MAX = 32 };

/* Writes one output's value as the CSV has it, which is also a JSON number: to a ten-thousandth of the
 * target's spread or better, or for probabilities to six significant digits. Returns the length; adds no NUL.
 */
size_t prediction_format(const struct model *model, size_t output, float value,
                         char text[PREDICTION_TEXT_MAX]);
