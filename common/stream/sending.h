/* The sending end, without I/O: readings in, blocks out. `encode`, `eval` and the sender daemon all run this.
 *
 * The caller decides when to close a block. The model must outlive the object. */
#pragma once

#include "model/model.h"
#include "stream/block.h"
#include "stream/serving.h"

struct sending;

struct sending *sending_create(const struct model *model);
void sending_free(struct sending *sending);

/* Runs the encoder on one reading (values in the order of the model's schema) and adds it to the open block.
 * Any time in years 1 to 9999 is accepted, also an earlier one, which restarts the features' history:
 * dropping repeats is the caller's job. The block must be closed first if sending_full(). */
void sending_add(struct sending *sending, int64_t time_s, const double *values);

size_t sending_pending(const struct sending *sending);
bool sending_full(const struct sending *sending);

/* The newest reading's unquantized message, for model_decode(). Valid until the next sending_add(). */
const float *sending_message(const struct sending *sending);

/* Sets `preview`, of the same model, to what the receiver would hold if the open block were sent exactly. */
void sending_preview(const struct sending *sending, struct serving *preview);

/* Makes the next block spend about ten more bytes, so that the receiver's state after it is nearly exact:
 * worth it when a block's headers cost far more than that. */
void sending_sharpen(struct sending *sending);

/* Makes the next block a key block, which changes no prediction. The first always is one. */
void sending_request_key(struct sending *sending);

/* Closes the open block, which must hold a reading, and appends its bytes to `out`. */
struct block_summary sending_close(struct sending *sending, struct buffer *out);

/* What the receiver will serve once it has every closed block. */
const struct serving *sending_mirror(const struct sending *sending);

/* Feature history, codec state and the open block. A restored object continues exactly as the saved one
 * would. Restoring fails, and leaves the object as new, on damage or on the state of another model. */
void sending_save(const struct sending *sending, struct buffer *out);
bool sending_restore(struct sending *sending, const uint8_t *bytes, size_t size, struct error *err);
