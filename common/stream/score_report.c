/* A report's bytes:
 *
 *     1    the version (2 bits), whether each of the last two parts follows (1 each), log2 of `scored` (4)
 *     3    the served, the model's and persistence's error, on a logarithmic scale about the model's rating
 *     0..  skipped lines, a varint
 *     0..  the count of dead inputs and the first of their columns, varints
 */
#include "stream/score.h"

#include "base/memory.h"

#include <math.h>

enum { REPORT_VERSION = 1, HAS_SKIPPED = 0x20, HAS_DEAD = 0x10, SCORED_MASK = 0x0f };
enum { ERROR_UNKNOWN = 0, ERROR_AS_RATED = 128, STEPS_AN_OCTAVE = 18 };

static double rated_error(const struct model *model)
{
    double error = model->rating.uncompressed_error;
    return error > 0 && isfinite(error) ? error : 1;
}

static uint8_t pack_error(const struct model *model, double error)
{
    if (isnan(error))
        return ERROR_UNKNOWN;
    double level = ERROR_AS_RATED + round(STEPS_AN_OCTAVE * log2(error / rated_error(model)));
    return (uint8_t)fmin(fmax(level, 1), UINT8_MAX);
}

static double unpack_error(const struct model *model, uint8_t level)
{
    if (level == ERROR_UNKNOWN)
        return NAN;
    return rated_error(model) * exp2((double)(level - ERROR_AS_RATED) / STEPS_AN_OCTAVE);
}

void score_pack(const struct model *model, const struct score_report *report, struct buffer *out)
{
    int scored = report->scored ? (int)fmin(1 + round(log2((double)report->scored)), SCORED_MASK) : 0;
    int flags = (report->skipped_lines ? HAS_SKIPPED : 0) | (report->dead_count ? HAS_DEAD : 0);
    const uint8_t head[SCORE_USUAL_BYTES] = {
        (uint8_t)(REPORT_VERSION << 6 | flags | scored),
        pack_error(model, report->served_error),
        pack_error(model, report->model_error),
        pack_error(model, report->persistence_error),
    };
    buffer_append(out, head, sizeof head);
    if (report->skipped_lines)
        buffer_put_varint(out, report->skipped_lines);
    if (report->dead_count)
        buffer_put_varint(out, report->dead_count);
    for (size_t i = 0; i < MIN(report->dead_count, SCORE_MAX_DEAD); i++)
        buffer_put_varint(out, report->dead[i]);
}

bool score_unpack(const struct model *model, const uint8_t *bytes, size_t size, struct score_report *report,
                  struct error *err)
{
    struct cursor in = {bytes, size, false};
    const uint8_t *head = cursor_take(&in, SCORE_USUAL_BYTES);
    if (size > 0 && bytes[0] >> 6 > REPORT_VERSION)
        return FAIL(err, "the station's score is from a later version of Slipcast; upgrade the receiver");
    if (!head || head[0] >> 6 != REPORT_VERSION)
        return FAIL(err, "the station's score is damaged");

    *report = (struct score_report){
        .served_error = unpack_error(model, head[1]),
        .model_error = unpack_error(model, head[2]),
        .persistence_error = unpack_error(model, head[3]),
        .scored = (UINT64_C(1) << (head[0] & SCORED_MASK)) / 2,
    };
    if (head[0] & HAS_SKIPPED)
        report->skipped_lines = cursor_varint(&in);
    uint64_t columns = model->schema->column_count, dead_count = head[0] & HAS_DEAD ? cursor_varint(&in) : 0;
    bool sound = dead_count <= columns && report->skipped_lines <= INT64_MAX / 2;
    for (size_t i = 0; i < MIN(dead_count, SCORE_MAX_DEAD); i++) {
        uint64_t column = cursor_varint(&in);
        sound &= column < columns;
        report->dead[i] = (size_t)column;
    }
    report->dead_count = (size_t)dead_count;
    return (sound && !in.failed && in.left == 0) || FAIL(err, "the station's score is damaged");
}
