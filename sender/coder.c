#include "sender/coder.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"
#include "sender/coverage.h"
#include "stream/score.h"
#include "table/schema.h"

#include <stdlib.h>
#include <string.h>

/* Under a budget a backlog is cut into key blocks of this many readings. One huge block might never fit under
 * the cap, and a reinstalled sender would have to send all of it again. */
enum { BACKLOG_BLOCK_READINGS = 1024 };

struct coder {
    const struct model *model;
    struct meter *meter;
    struct outbox *outbox;
    struct sending *sending;
    struct scorer *scorer;
    struct coverage coverage;
    double *held; /* the values of the row that the coverage holds */
    bool cutting; /* a backlog, whose end then goes out with the rest */
    struct log_limit dropped;
};

struct coder *coder_create(const struct model *model, struct meter *meter, struct outbox *outbox)
{
    struct coder *coder = allocate(1, sizeof *coder);
    coder->model = model;
    coder->meter = meter;
    coder->outbox = outbox;
    coder->sending = sending_create(model);
    coder->scorer = scorer_create(model);
    coder->coverage.step_s = model->cadence_s;
    coder->held = allocate(model->schema->column_count, sizeof *coder->held);
    return coder;
}

void coder_free(struct coder *coder)
{
    if (!coder)
        return;
    sending_free(coder->sending);
    scorer_free(coder->scorer);
    free(coder->held);
    free(coder);
}

static void close_block(struct coder *coder, int64_t now_s)
{
    struct buffer bytes = {0}, summary = {0};
    if (queue_needs_key(outbox_queue(coder->outbox)))
        sending_request_key(coder->sending);
    struct block_summary block = sending_close(coder->sending, &bytes);
    scorer_take_report(coder->scorer, &summary);
    outbox_push(coder->outbox, &block, &bytes, &summary);
    budget_closed(coder->meter->budget, now_s);
    coder->meter->totals->payload_bits += block.payload_bits;
    coder->meter->totals->open_readings = 0;
}

static void add_reading(struct coder *coder, int64_t time_s, const double *values, bool backlog,
                        int64_t now_s)
{
    struct totals *totals = coder->meter->totals;
    sending_add(coder->sending, time_s, values);
    totals->readings++;
    totals->open_readings = (int64_t)sending_pending(coder->sending);
    totals->last_reading_s = coder->model->cadence_s > 0 ? time_s : 0;
    bool cut =
        backlog ? coder->meter->capped && totals->open_readings >= BACKLOG_BLOCK_READINGS : coder->cutting;
    coder->cutting = backlog && (coder->cutting || cut);
    if (cut)
        sending_request_key(coder->sending);
    if (budget_reading(coder->meter->budget, coder->sending, time_s, backlog, now_s) || cut)
        close_block(coder, now_s);
    scorer_add(coder->scorer, coder->sending, time_s, values);
}

void coder_row(struct coder *coder, int64_t time_s, const double *values, bool backlog, int64_t now_s)
{
    if (coder->model->cadence_s == 0) {
        add_reading(coder, time_s, values, backlog, now_s);
        return;
    }
    int64_t held_s = coder->coverage.held_s;
    struct coverage_verdict verdict = coverage_judge(&coder->coverage, time_s, now_s);
    if (verdict.held == COVERAGE_TAKE)
        add_reading(coder, held_s, coder->held, true, now_s);
    if (verdict.held == COVERAGE_DROP) {
        coder->meter->totals->wild_rows++;
        scorer_skip_lines(coder->scorer, 1);
        log_limited(&coder->dropped, LOG_LEVEL_WARNING,
                    "skipped the row dated %s, which its neighbours contradict", format_time(held_s).text);
    }

    if (verdict.row == COVERAGE_TAKE) {
        add_reading(coder, time_s, values, backlog, now_s);
    } else if (verdict.row == COVERAGE_HOLD) {
        memcpy(coder->held, values, coder->model->schema->column_count * sizeof *values);
    } else {
        coder->meter->totals->repeated_rows++;
        log_limited(&coder->dropped, LOG_LEVEL_INFO, "skipped the row dated %s: that time is already covered",
                    format_time(time_s).text);
    }
}

void coder_bad_line(struct coder *coder)
{
    coder->meter->totals->bad_lines++;
    scorer_skip_lines(coder->scorer, 1);
}

void coder_tick(struct coder *coder, int64_t now_s)
{
    if (budget_overdue(coder->meter->budget, coder->sending, now_s))
        close_block(coder, now_s);
}

void coder_flush(struct coder *coder, int64_t now_s)
{
    if (coverage_release(&coder->coverage, now_s))
        add_reading(coder, coder->coverage.held_s, coder->held, false, now_s);
    if (sending_pending(coder->sending) > 0)
        close_block(coder, now_s);
}

static void put_sized(struct buffer *out, struct buffer *part)
{
    buffer_put_varint(out, part->size);
    buffer_append(out, part->bytes, part->size);
    buffer_free(part);
}

void coder_save(const struct coder *coder, struct buffer *out)
{
    buffer_put_varint(out, coder->model->id);
    coverage_save(&coder->coverage, out);
    for (size_t i = 0; coder->coverage.holding && i < coder->model->schema->column_count; i++)
        buffer_put_double(out, coder->held[i]);
    struct buffer part = {0};
    sending_save(coder->sending, &part);
    put_sized(out, &part);
    scorer_save(coder->scorer, out);
}

uint64_t coder_saved_model(struct cursor in)
{
    return cursor_varint(&in);
}

static bool restore_own(struct coder *coder, struct cursor in)
{
    if (cursor_varint(&in) != coder->model->id || !coverage_restore(&coder->coverage, &in))
        return false;
    for (size_t i = 0; coder->coverage.holding && i < coder->model->schema->column_count; i++)
        coder->held[i] = cursor_double(&in);
    size_t size = (size_t)cursor_varint(&in);
    const uint8_t *sending = cursor_take(&in, size);
    struct error ignored;
    return !in.failed && sending_restore(coder->sending, sending, size, &ignored) &&
           scorer_restore(coder->scorer, in.bytes, in.left, &ignored);
}

static bool take_over(struct coder *coder, const struct model *old_model, struct cursor in, int64_t now_s)
{
    struct coder *old = coder_create(old_model, coder->meter, coder->outbox);
    bool ok = restore_own(old, in);
    if (ok) {
        coder_flush(old, now_s);
        coder->coverage = old->coverage;
        coder->coverage.step_s = coder->model->cadence_s;
        coder->meter->totals->wild_rows += coder->coverage.holding;
        coder->coverage.holding = false; /* its values are in the old model's columns */

        char old_id[MODEL_ID_TEXT], new_id[MODEL_ID_TEXT];
        model_id_text(old_model->id, old_id);
        model_id_text(coder->model->id, new_id);
        log_info("changed from model %s to %s", old_id, new_id);
    }
    coder_free(old);
    return ok;
}

bool coder_restore(struct coder *coder, struct cursor in, int64_t now_s)
{
    if (coder_saved_model(in) == coder->model->id)
        return restore_own(coder, in);
    struct buffer file = {0};
    struct error ignored;
    struct model *old =
        outbox_read_model(coder->outbox, &file) ? model_unpack(file.bytes, file.size, &ignored) : NULL;
    bool ok = old && take_over(coder, old, in, now_s);
    model_free(old);
    buffer_free(&file);
    return ok;
}
