/* Ingest in a scratch folder, with a scripted sender for the station "roof" and a clock that the test sets.
 * Reading i is taken at reading_time(i), or is row i + 1 for a model without times. */
#pragma once

#include "base/units.h"
#include "receiver/ingest.h"
#include "receiver/playback.h"
#include "stream/sending.h"
#include "support/check.h"
#include "support/models.h"
#include "support/scratch.h"

struct rig {
    struct scratch *scratch;
    struct ingest *ingest;
    struct ingest_session *session;
    int64_t now_s;
    const struct station *snapshot;

    const struct model *model;
    struct sending *sending;
    struct table *readings;
    struct position position; /* of the sender's next block */
    bool needs_start, joins;
    size_t next_reading;
    struct buffer summary;  /* goes with the next block */
    struct buffer expected; /* the CSV rows that decoding the sender's blocks gives */

    size_t answers, drops;
    Slipcast__Answer answer; /* the last */
    struct buffer csv;
};

int64_t reading_time(size_t reading);

/* Trained once a process. */
struct model *rig_model(enum small_model kind, uint64_t seed);
int rig_free_models(void **state);

/* `RIG_TEST(name)` gives a test a connected rig in *state, on SMALL_FORECAST, at a time after every reading.
 */
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)
int rig_setup(void **state);
int rig_teardown(void **state);

/* Makes the sender a new one, with this epoch, at the first reading. It does not install the model. */
void rig_install_sender(struct rig *rig, const struct model *model, uint64_t epoch);
void rig_install_model(struct rig *rig, struct model *model, const char *name);

void rig_connect(struct rig *rig);

/* As after a kill: nothing more is committed. The second connects too. */
void rig_stop(struct rig *rig);
void rig_start(struct rig *rig);

/* Closes a block of the next readings. The caller frees it. */
struct buffer rig_make_block(struct rig *rig, size_t readings);

/* Sends it at the sender's position, asking for an answer, and moves the position on. */
void rig_offer(struct rig *rig, const struct buffer *block);

/* Makes and offers blocks, then commits. */
void rig_deliver(struct rig *rig, size_t blocks, size_t readings_a_block);
void rig_commit(struct rig *rig);

/* Both are valid until the next call. The CSV has its header. */
const struct station *rig_station(struct rig *rig);
const char *rig_csv(struct rig *rig, enum playback_view view, int64_t from_s, int64_t to_s);

/* The whole history must be `expected`. */
void rig_assert_history(struct rig *rig);
