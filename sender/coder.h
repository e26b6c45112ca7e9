/* Rows in, queued blocks out: drops repeated and wild rows, runs the sending end and the live score, and
 * closes blocks when the budget says so. */
#pragma once

#include "sender/meter.h"
#include "sender/outbox.h"

struct coder;

/* All three must outlive it. */
struct coder *coder_create(const struct model *model, struct meter *meter, struct outbox *outbox);
void coder_free(struct coder *coder);

/* `backlog` is as for budget_reading(). */
void coder_row(struct coder *coder, int64_t time_s, const double *values, bool backlog, int64_t now_s);

void coder_bad_line(struct coder *coder);

/* Closes the open block if it has waited long enough. */
void coder_tick(struct coder *coder, int64_t now_s);

/* Closes it whatever its length, as no more rows will come. */
void coder_flush(struct coder *coder, int64_t now_s);

void coder_save(const struct coder *coder, struct buffer *out);

/* On a new coder. If the state is of another model, that model, which the outbox has kept, closes its open
 * block, and this one starts with a key block. False on damage. */
bool coder_restore(struct coder *coder, struct cursor in, int64_t now_s);

/* The model of a saved state. */
uint64_t coder_saved_model(struct cursor in);
