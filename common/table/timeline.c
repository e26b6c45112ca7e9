#include "table/timeline.h"

static bool settle_order(struct timeline *timeline, const struct stamp *stamp, struct error *err)
{
    if (!stamp->order_open || timeline->date_order != DATE_ORDER_UNKNOWN)
        return true;
    timeline->date_order = stamp_proven_order(stamp);
    int64_t local_s;
    if (timeline->date_order != DATE_ORDER_UNKNOWN || stamp->dotted || stamp->date[0] == stamp->date[1] ||
        !stamp_local_s(stamp, DATE_DAY_FIRST, &local_s))
        return true;
    return FAIL(err,
                "the date %02d/%02d/%02d may have the day or the month first; give --date-order dmy or mdy",
                stamp->date[0], stamp->date[1], stamp->date[2]);
}

/* The instant that carries on in the direction of the rows before. */
static int64_t choose(const struct timeline *timeline, struct instants instants)
{
    if (!timeline->started)
        return instants.earlier_s;
    bool descending = timeline->in_doubt ? timeline->descending : timeline->previous_s > instants.later_s;
    if (descending)
        return instants.later_s < timeline->previous_s ? instants.later_s : instants.earlier_s;
    return instants.earlier_s > timeline->previous_s ? instants.earlier_s : instants.later_s;
}

static int64_t in_zone(struct timeline *timeline, int64_t local_s)
{
    struct instants instants = zone_instants(timeline->zone, local_s);
    bool in_doubt = instants.earlier_s != instants.later_s;
    int64_t time_s = in_doubt ? choose(timeline, instants) : instants.earlier_s;
    if (!in_doubt || !timeline->in_doubt)
        timeline->descending = timeline->started && time_s < timeline->previous_s;
    timeline->in_doubt = in_doubt;
    return time_s;
}

enum timeline_result timeline_advance(struct timeline *timeline, const struct stamp *stamp, int64_t *time_s,
                                      struct error *err)
{
    int64_t local_s;
    if (!settle_order(timeline, stamp, err))
        return TIMELINE_UNSETTLED;
    if (!stamp_local_s(stamp, timeline->date_order, &local_s))
        return TIMELINE_INVALID;
    if (stamp->has_offset) {
        *time_s = local_s - stamp->offset_s;
    } else if (timeline->zone) {
        *time_s = in_zone(timeline, local_s);
    } else if (!timeline->zone_required) {
        *time_s = local_s;
    } else {
        error_set(err, STATUS_FAILED,
                  "the time states no zone, and the model was given none; give --timezone, such as UTC or "
                  "Europe/Berlin");
        return TIMELINE_UNSETTLED;
    }
    timeline->previous_s = *time_s;
    timeline->started = true;
    return TIMELINE_OK;
}

void timeline_save(const struct timeline *timeline, struct buffer *out)
{
    buffer_put_varint(out, timeline->date_order);
    buffer_put_varint(out, timeline->started);
    buffer_put_varint(out, timeline->descending);
    buffer_put_varint(out, timeline->in_doubt);
    buffer_put_signed(out, timeline->previous_s);
}

bool timeline_restore(struct timeline *timeline, struct cursor *in)
{
    uint64_t order = cursor_varint(in);
    timeline->date_order = order <= DATE_YEAR_FIRST ? (enum date_order)order : DATE_ORDER_UNKNOWN;
    timeline->started = cursor_varint(in);
    timeline->descending = cursor_varint(in);
    timeline->in_doubt = cursor_varint(in);
    timeline->previous_s = cursor_signed(in);
    return order <= DATE_YEAR_FIRST && !in->failed;
}
