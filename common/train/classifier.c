#include "train/classifier.h"

#include "base/memory.h"

struct network *classifier_fit(const struct examples *examples, size_t input_count,
                               const struct descent_options *options)
{
    const size_t width = CLAMP(input_count, 32, 256);
    struct network *network = network_create(&(struct network_shape){.inputs = input_count,
                                                                     .outputs = examples->class_count,
                                                                     .hidden = {width, width},
                                                                     .hidden_count = 2});
    network_randomise(network, &(struct random){options->seed});
    descent_fit(network, examples,
                &(struct descent_options){
                    .epochs = CLAMP(1000000 / examples->training_count, 10, 200),
                    .weight_decay = 0.05,
                    .dropout = 0.2,
                    .patience = 50,
                    .seed = options->seed,
                    .observe = options->observe,
                    .progress = options->progress,
                    .context = options->context,
                });
    return network;
}
