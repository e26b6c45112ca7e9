#include "link/intake.h"

#include "base/units.h"

/* Leaves room to count on in SQLite's signed integers. */
#define SEQUENCE_LIMIT (UINT64_C(1) << 48)

static struct intake_step violated(struct intake_step step, const char *violation)
{
    step.close = true;
    step.violation = violation;
    return step;
}

static void answer(struct intake_step *step, Slipcast__Answer__Verdict verdict, uint64_t sequence)
{
    slipcast__answer__init(&step->reply);
    step->answer = true;
    step->reply.has_verdict = verdict != SLIPCAST__ANSWER__VERDICT__ACCEPTED;
    step->reply.verdict = verdict;
    step->reply.has_sequence = true;
    step->reply.sequence = sequence;
}

static struct intake_step redirect(struct intake *intake, const struct position *position,
                                   struct intake_step step)
{
    intake->following = false;
    answer(&step, SLIPCAST__ANSWER__VERDICT__ELSEWHERE, position->sequence);
    Slipcast__Answer *reply = &step.reply;
    reply->has_epoch = reply->has_chain = position->epoch != 0;
    reply->epoch = position->epoch;
    reply->chain = position->chain;
    reply->has_last_time_s = position->has_time && !position->time_is_wild;
    reply->last_time_s = position->last_time_s;
    reply->has_origin = position->origin != 0;
    reply->origin = position->origin;
    return step;
}

static bool continues(const struct position *run, const struct position *position)
{
    return run->epoch == position->epoch && run->sequence == position->sequence &&
           run->chain == position->chain;
}

static bool acceptable(const struct intake *intake, const struct position *position)
{
    const struct position *run = &intake->run;
    if (continues(run, position))
        return true;
    if (!intake->joining)
        return position->epoch == 0 && run->sequence == 0;
    return run->epoch != position->epoch || run->sequence > position->sequence;
}

struct intake_step intake_message(struct intake *intake, const struct position *position,
                                  const Slipcast__Upstream *message)
{
    struct intake_step step = {.reply = SLIPCAST__ANSWER__INIT};
    const Slipcast__Start *start = message->start;
    if (start && start->version > PROTOCOL_VERSION) {
        intake->following = false;
        answer(&step, SLIPCAST__ANSWER__VERDICT__TOO_NEW, position->sequence);
        return violated(step, "it speaks a later version of the protocol: upgrade this receiver");
    }
    if (start && (start->epoch == 0 || start->sequence >= SEQUENCE_LIMIT))
        return violated(step, "it sent an impossible epoch or sequence number");
    if (start)
        *intake = (struct intake){
            .started = true,
            .following = true,
            .joining = start->join,
            .run = {start->epoch, start->sequence, start->chain, start->origin},
        };
    if (!intake->started)
        return violated(step, "its first message did not start a run");
    if (!intake->following)
        return step;
    if (!acceptable(intake, position))
        return redirect(intake, position, step);

    if (message->has_block) {
        step.take = true;
        step.epoch = intake->run.epoch;
        step.sequence = intake->run.sequence;
        step.needs_key = !continues(&intake->run, position);
        step.new_epoch = step.epoch != position->epoch;
        step.lost_blocks = step.new_epoch ? 0 : step.sequence - position->sequence;
    }
    if (message->confirm || message->last)
        answer(&step, SLIPCAST__ANSWER__VERDICT__ACCEPTED, intake->run.sequence + step.take);
    step.close = message->last;
    return step;
}

void intake_begin(const struct intake *intake, const struct intake_step *step, struct position *position)
{
    if (!step->new_epoch)
        return;
    position->has_time = position->has_time && position->origin == intake->run.origin;
    position->overlapping = position->has_time;
    position->origin = intake->run.origin;
    position->epoch = intake->run.epoch;
}

bool intake_reading(struct position *position, int64_t time_s, int64_t now_s)
{
    bool wild = time_s > now_s + DAY_S;
    bool before = time_s <= position->last_time_s;
    /* A wild time neither ends an overlap of sane ones nor hides them. */
    if (position->overlapping && (position->time_is_wild ? wild && before : wild || before)) {
        position->overlapping = time_s != position->last_time_s;
        return false;
    }
    position->overlapping = false;
    if (!wild || !position->has_time || position->time_is_wild) {
        position->time_is_wild = wild;
        position->has_time = true;
        position->last_time_s = time_s;
    }
    return true;
}

void intake_taken(struct intake *intake, struct position *position, const uint8_t *block, size_t size)
{
    intake->joining = false;
    position->sequence = ++intake->run.sequence;
    position->chain = intake->run.chain = chain_extend(intake->run.chain, block, size);
}

void intake_refuse(struct intake *intake, struct intake_step *step, Slipcast__Answer__Verdict verdict,
                   uint64_t model_id)
{
    intake->following = false;
    step->take = step->close = false;
    answer(step, verdict, step->sequence);
    step->reply.has_model = verdict == SLIPCAST__ANSWER__VERDICT__MODEL_MISSING;
    step->reply.model = model_id;
}
