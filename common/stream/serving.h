/* The serving end, without I/O: blocks in, predictions out. `decode`, `eval` and the receiver all run this.
 *
 * The object is the codec's state after the newest reading: a few hundred bytes. The model must outlive it.
 */
#pragma once

#include "model/model.h"
#include "stream/block.h"

struct serving;

struct serving *serving_create(const struct model *model);
void serving_free(struct serving *serving);

/* Both must be of the same model. */
void serving_copy(struct serving *to, const struct serving *from);

/* Called for each reading of a block, oldest first, with the state just after it. `block` has its `key`,
 * `readings` and times; `last_time_s` is the prediction's `known_at`. */
typedef void serving_visitor(void *context, const struct serving *state, const struct block_summary *block);

/* Decodes one block. `visit` may be NULL. Fails, leaving the state as it was, on a key block of another
 * model, a first block that is no key block, or bytes that no sender writes (readings may have been visited
 * by then). A block has no checksum of its own: TLS or the stream file vouches for it. */
bool serving_decode(struct serving *serving, const uint8_t *bytes, size_t size, serving_visitor *visit,
                    void *context, struct block_summary *summary, struct error *err);

/* Whether there is a reading yet. What follows needs one. */
bool serving_started(const struct serving *serving);

/* The newest reading's time. */
int64_t serving_time_s(const struct serving *serving);

/* The newest reading's prediction: model->output_count values. */
void serving_predict(const struct serving *serving, float *outputs);

/* What a client asking at `now_s` is told: the state rolled forward by the whole cadences since the newest
 * reading. Returns the time that the horizons count from. `half_widths`, unless NULL, gets each output's 80%
 * interval (0 for probabilities), which widens with the wait. Without times, `now_s` is ignored. */
int64_t serving_forecast(const struct serving *serving, int64_t now_s, float *outputs, float *half_widths);

/* A checkpoint. Restoring fails, changing nothing, on damage or on the state of another model. */
void serving_save(const struct serving *serving, struct buffer *out);
bool serving_restore(struct serving *serving, const uint8_t *bytes, size_t size, struct error *err);
