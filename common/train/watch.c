#include "train/watch.h"

#include "base/memory.h"

struct stage stage_part(const struct stage *stage, double from, double to)
{
    const double length = stage->to - stage->from;
    return (struct stage){.progress = stage->progress,
                          .text = stage->text,
                          .from = stage->from + from * length,
                          .to = stage->from + to * length};
}

/* A fit that finds the bar busy reports the more next time. */
static void show_progress(void *context, double share)
{
    struct watch *watch = context;
    struct stage *stage = watch->stage;
    if (!stage->progress || atomic_exchange(&stage->busy, true))
        return;
    stage->done += (share - watch->reported) * watch->share_of_stage;
    watch->reported = share;
    progress_show(stage->progress, stage->from + stage->done * (stage->to - stage->from), "%s", stage->text);
    atomic_store(&stage->busy, false);
}

static void add_point(void *context, const struct epoch *epoch)
{
    const struct watch *watch = context;
    struct curve *curve = watch->curve;
    if (!epoch->number)
        return;
    curve->points = reallocate(curve->points, curve->count + 1, sizeof *curve->points);
    curve->points[curve->count++] = (struct curve_point){
        (float)dataset_error_of_loss(watch->data, watch->loss_scale * epoch->training_error),
        (float)dataset_error_of_loss(watch->data, watch->loss_scale * epoch->held_out_error),
        (float)epoch->training_bits,
        (float)epoch->held_out_bits,
    };
}

void watch_attach(struct watch *watch, struct descent_options *options)
{
    options->progress = show_progress;
    options->observe = watch->curve ? add_point : NULL;
    options->context = watch;
}
