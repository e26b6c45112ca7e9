#include "sender/producer.h"

#include "base/crc32.h"
#include "base/log.h"
#include "base/memory.h"
#include "sender/coder.h"
#include "table/feed.h"

#include <stdlib.h>
#include <string.h>

enum { EVENTS_PER_RUN = 2048, COMMIT_RETRY_S = 5 };

struct producer {
    struct producer_setup setup;
    struct outbox *outbox;
    struct totals totals;
    struct meter meter;
    struct feed *feed;
    struct coder *coder;

    bool commit_due;
    bool file_is_new; /* no reading has come from it yet */
    uint64_t committed_hash, copied_hash;
    bool troubled;
    int64_t troubled_s;
    struct error trouble;

    /* From the first unreadable row to the next reading, commits keep the place and header from before it. */
    bool stuck;
    struct buffer stuck_place, stuck_feed;
    struct error stuck_reason;

    struct log_limit bad_lines;
};

static bool is_stream(const struct producer *producer)
{
    return inlet_stream_fd(producer->setup.inlet) >= 0;
}

/* FNV-1a, to tell whether anything has changed. */
static uint64_t hash_word(uint64_t hash, uint64_t word)
{
    return (hash ^ word) * UINT64_C(0x100000001b3);
}

static void save_parts(struct producer *producer, struct buffer parts[STATE_PARTS])
{
    totals_save(&producer->totals, &parts[PART_TOTALS]);
    meter_save(&producer->meter, &parts[PART_METER]);
    coder_save(producer->coder, &parts[PART_CODER]);
    if (producer->stuck && !is_stream(producer)) {
        buffer_append(&parts[PART_PLACE], producer->stuck_place.bytes, producer->stuck_place.size);
        buffer_append(&parts[PART_FEED], producer->stuck_feed.bytes, producer->stuck_feed.size);
    } else {
        inlet_save(producer->setup.inlet, &parts[PART_PLACE]);
        feed_save(producer->feed, &parts[PART_FEED]);
    }
}

/* Leaves out the budget, whose clock moves by itself; what it spends shows in the totals. */
static uint64_t hash_state(struct producer *producer, const struct buffer parts[STATE_PARTS])
{
    const struct queue *queue = outbox_queue(producer->outbox);
    const uint64_t marks[] = {queue->epoch, queue->acknowledged, queue->sent, queue->next,
                              (uint64_t)producer->meter.reserved_bytes};
    uint64_t hash = 1;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        hash = hash_word(hash, marks[i]);
    for (size_t part = 0; part < STATE_PARTS; part++)
        for (size_t i = 0; part != PART_METER && i < parts[part].size; i++)
            hash = hash_word(hash, parts[part].bytes[i]);
    return hash;
}

static void copy_meter(struct producer *producer)
{
    uint64_t hash = hash_word(hash_word(1, (uint64_t)producer->totals.billed_bytes),
                              (uint64_t)producer->meter.reserved_bytes);
    struct error ignored; /* the store has the figures that count */
    if (producer->meter.capped && hash != producer->copied_hash &&
        meter_write_copy(&producer->meter, producer->setup.folder, &ignored))
        producer->copied_hash = hash;
}

bool producer_commit(struct producer *producer, int64_t now_s)
{
    struct buffer parts[STATE_PARTS] = {0};
    meter_refresh(&producer->meter, now_s);
    save_parts(producer, parts);
    uint64_t hash = hash_state(producer, parts);
    bool ok =
        hash == producer->committed_hash || outbox_commit(producer->outbox, parts, now_s, &producer->trouble);
    for (size_t i = 0; i < STATE_PARTS; i++)
        buffer_free(&parts[i]);

    if (ok && producer->troubled)
        log_info("the store can be written again");
    if (!ok && !producer->troubled)
        log_error("%s; %s", producer->trouble.message,
                  producer->meter.capped
                      ? "keeping blocks in memory, and sending none until their cost can be recorded"
                      : "going on from memory until it can be written");
    if (ok) {
        producer->committed_hash = hash;
        copy_meter(producer);
    }
    producer->troubled = producer->commit_due = !ok;
    producer->troubled_s = now_s;
    return ok;
}

static void commit_if_due(struct producer *producer, int64_t now_s)
{
    bool too_soon = producer->troubled && llabs(now_s - producer->troubled_s) < COMMIT_RETRY_S;
    if ((producer->commit_due || outbox_has_uncommitted(producer->outbox)) && !too_soon)
        producer_commit(producer, now_s);
}

const char *producer_trouble(const struct producer *producer)
{
    return producer->troubled ? producer->trouble.message : NULL;
}

bool producer_reserve(struct producer *producer, double bytes, int64_t now_s)
{
    struct meter *meter = &producer->meter;
    double before = meter->reserved_bytes;
    if (!meter->capped || bytes <= before)
        return true;
    meter->reserved_bytes = bytes;
    if (producer_commit(producer, now_s))
        return true;
    meter->reserved_bytes = before;
    return false;
}

static bool start_reading(struct producer *producer, struct error *err)
{
    const struct producer_setup *setup = &producer->setup;
    coder_free(producer->coder);
    feed_free(producer->feed);
    producer->coder = coder_create(setup->model, &producer->meter, producer->outbox);
    producer->feed = feed_create(setup->model->schema, setup->reading, err);
    producer->stuck = false;
    producer->totals.readings = producer->totals.open_readings = 0;
    producer->totals.bad_lines = producer->totals.repeated_rows = producer->totals.wild_rows = 0;
    inlet_seek(setup->inlet, (struct cursor){0});
    return producer->feed != NULL;
}

static bool restore(struct producer *producer, int64_t now_s)
{
    const struct outbox *outbox = producer->outbox;
    struct cursor feed = outbox_part(outbox, PART_FEED);
    return totals_restore(&producer->totals, outbox_part(outbox, PART_TOTALS)) &&
           meter_restore(&producer->meter, outbox_part(outbox, PART_METER), now_s) &&
           inlet_seek(producer->setup.inlet, outbox_part(outbox, PART_PLACE)) &&
           feed_restore(producer->feed, &feed) &&
           coder_restore(producer->coder, outbox_part(outbox, PART_CODER), now_s);
}

static bool resume(struct producer *producer, int64_t now_s, struct error *err)
{
    struct cursor saved = outbox_part(producer->outbox, PART_CODER);
    bool fresh = saved.left == 0;
    if (fresh || coder_saved_model(saved) != producer->setup.model->id)
        outbox_set_model(producer->outbox, producer->setup.model_file);
    if (!fresh && restore(producer, now_s))
        return true;
    meter_read_copy(&producer->meter, producer->setup.folder, now_s);
    outbox_set_model(producer->outbox, producer->setup.model_file);
    return fresh || (outbox_replace(producer->outbox, err) && start_reading(producer, err));
}

struct producer *producer_open(const struct producer_setup *setup, int64_t now_s, struct error *err)
{
    struct producer *producer = allocate(1, sizeof *producer);
    producer->setup = *setup;
    producer->meter = (struct meter){
        .budget = budget_create(setup->model, &setup->rule),
        .totals = &producer->totals,
        .capped = setup->rule.cap_bytes > 0,
    };
    producer->outbox = outbox_open(setup->folder, setup->mode, err);
    if (!producer->outbox || !start_reading(producer, err) || !resume(producer, now_s, err)) {
        producer_close(producer);
        return NULL;
    }
    producer->commit_due = true;
    return producer;
}

void producer_close(struct producer *producer)
{
    if (!producer)
        return;
    coder_free(producer->coder);
    feed_free(producer->feed);
    outbox_close(producer->outbox);
    budget_free(producer->meter.budget);
    buffer_free(&producer->stuck_place);
    buffer_free(&producer->stuck_feed);
    free(producer);
}

bool producer_rebuild(struct producer *producer, int64_t now_s, struct error *err)
{
    if (!outbox_replace(producer->outbox, err))
        return false;
    outbox_set_model(producer->outbox, producer->setup.model_file);
    /* A stream cannot be read again, so what is in memory is all there is. */
    if (!is_stream(producer) && !start_reading(producer, err))
        return false;
    producer_commit(producer, now_s);
    return true;
}

struct outbox *producer_outbox(struct producer *producer)
{
    return producer->outbox;
}

struct meter *producer_meter(struct producer *producer)
{
    return &producer->meter;
}

static void count_bad_line(struct producer *producer, const char *reason)
{
    coder_bad_line(producer->coder);
    log_limited(&producer->bad_lines, LOG_LEVEL_WARNING, "%s: skipped a line: %s",
                inlet_name(producer->setup.inlet), reason);
}

static void get_stuck(struct producer *producer, const struct error *reason)
{
    producer->totals.bad_lines++;
    if (producer->stuck)
        return;
    producer->stuck = true;
    producer->stuck_reason = *reason;
    error_prefix(&producer->stuck_reason, "%s", inlet_name(producer->setup.inlet));
    buffer_truncate(&producer->stuck_place, 0);
    buffer_truncate(&producer->stuck_feed, 0);
    inlet_save(producer->setup.inlet, &producer->stuck_place);
    feed_save(producer->feed, &producer->stuck_feed);
}

static void take_reading(struct producer *producer, struct piece line, int64_t time_s, const double *values,
                         int64_t now_s)
{
    struct queue *queue = outbox_queue(producer->outbox);
    if (producer->setup.model->cadence_s > 0)
        queue->origin = 0;
    else if (queue->origin == 0)
        queue->origin = crc32_extend(0, (const uint8_t *)line.text, line.size) | 1;
    coder_row(producer->coder, time_s, values, inlet_backlog(producer->setup.inlet, line), now_s);
    producer->stuck = false;
    /* Until it holds a reading, the cursor cannot tell its file from the next one with the same header. */
    producer->commit_due |= producer->file_is_new;
    producer->file_is_new = false;
}

static void take_line(struct producer *producer, struct piece line, int64_t now_s)
{
    int64_t time_s;
    const double *values;
    struct error reason;
    switch (feed_line(producer->feed, line.text, MIN(line.size, (size_t)TABLE_MAX_LINE_BYTES + 1), &time_s,
                      &values, &reason)) {
    case FEED_READING:
        take_reading(producer, line, time_s, values, now_s);
        break;
    case FEED_BAD_LINE:
        count_bad_line(producer, reason.message);
        break;
    case FEED_FAILED:
        get_stuck(producer, &reason);
        break;
    case FEED_NOTHING:
        break;
    }
    inlet_consume(producer->setup.inlet, line);
    producer->commit_due |= is_stream(producer);
}

static enum producer_state read_lines(struct producer *producer, int64_t now_s, struct error *err)
{
    for (int events = 0; events < EVENTS_PER_RUN; events++) {
        if (outbox_is_full(producer->outbox))
            return producer->troubled ? PRODUCER_NO_ROOM : PRODUCER_BUSY;
        struct piece line;
        switch (inlet_next(producer->setup.inlet, &line, err)) {
        case INLET_LINE:
            take_line(producer, line, now_s);
            break;
        case INLET_DAMAGED:
            count_bad_line(producer, "it is torn, too long or holds NUL bytes");
            break;
        case INLET_NEW_FILE:
            feed_start_file(producer->feed);
            producer->commit_due = producer->file_is_new = true; /* the old file may soon be deleted */
            break;
        case INLET_DRY:
            if (is_stream(producer))
                commit_if_due(producer, now_s);
            break;
        case INLET_IDLE:
            return PRODUCER_CAUGHT_UP;
        case INLET_MISSING:
            return PRODUCER_NO_INPUT;
        case INLET_ENDED:
            return PRODUCER_ENDED;
        }
    }
    return PRODUCER_BUSY;
}

enum producer_state producer_run(struct producer *producer, int64_t now_s, struct error *err)
{
    enum producer_state state = read_lines(producer, now_s, err);
    if (state != PRODUCER_BUSY)
        coder_tick(producer->coder, now_s);
    commit_if_due(producer, now_s);
    if (state == PRODUCER_NO_ROOM) {
        *err = producer->trouble;
        return producer->troubled ? state : PRODUCER_BUSY;
    }
    if (producer->stuck && state != PRODUCER_BUSY) {
        *err = producer->stuck_reason;
        return PRODUCER_UNREADABLE;
    }
    return state;
}

void producer_flush(struct producer *producer, int64_t now_s)
{
    coder_flush(producer->coder, now_s);
    producer_commit(producer, now_s);
}
