/* The option table of train.h. */
#include "train/train.h"

#include "base/memory.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>

bool widths_parse(const char *text, void *field, struct error *err)
{
    struct widths *widths = field;
    *widths = (struct widths){.given = true};
    if (strcmp(text, "none") == 0)
        return true;
    char *copy = duplicate_text(text);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        int64_t width = 0;
        ok = parse_integer(strsep(&rest, ","), &width, err) && width >= 1 && width <= NETWORK_MAX_WIDTH &&
             widths->count < NETWORK_MAX_HIDDEN;
        if (ok)
            widths->hidden[widths->count++] = (size_t)width;
    }
    free(copy);
    return ok || FAIL_USAGE(err, "give up to %d widths from 1 to %d, as in 128,128, or none",
                            NETWORK_MAX_HIDDEN, NETWORK_MAX_WIDTH);
}

#define FIELD(name) offsetof(struct train_options, name)

const struct option_spec train_option_specs[] = {
    {"seed", OPTION_INTEGER, FIELD(seed), "N", .help = "the same seed gives the same model (default: 1)"},
    {"quick", OPTION_FLAG, FIELD(quick), NULL,
     .help = "settle for a rough uncompressed model, and drop no inputs"},
    {"epochs", OPTION_SIZE, FIELD(epochs), "N",
     "run exactly N passes of SLIP training (default: by the size of the data)", .min = 1, .max = 1e6},
    {"batch", OPTION_SIZE, FIELD(batch), "N", "rows in a step of SLIP training (default: 128)", .min = 2,
     .max = 8192},
    {"dynamic-batch", OPTION_FLAG, FIELD(dynamic_batch), NULL,
     .help = "divide the batch by 4 once the gradients are mostly noise"},
    {"encoder", OPTION_CALLBACK, FIELD(encoder), "WIDTHS",
     "the encoder's hidden layers, as in 128,128, or none", .parse = widths_parse},
    {"latent", OPTION_SIZE, FIELD(latent), "N", "numbers in a message (default: as many as matter)", .min = 1,
     .max = CODE_MAX_DIMENSIONS},
    {"decoder", OPTION_CALLBACK, FIELD(decoder), "WIDTHS", "the decoder's hidden layers, or none",
     .parse = widths_parse},
    {"recurrent", OPTION_FLAG, FIELD(recurrent), NULL,
     .help = "unroll the horizons from one state, whose size is the decoder's last width"},
    {"steps", OPTION_SIZE, FIELD(steps), "N", "without horizons, unroll the targets in N equal steps",
     .min = 2, .max = MODEL_MAX_OUTPUTS},
    {"penalty", OPTION_CHOICE, FIELD(penalty), "kernel|variational",
     .help = "the bound on I(X;M) that is penalised (default: kernel for classes without times)"},
    {"What to predict", OPTION_GROUP, FIELD(task), .group = task_option_specs},
    {0},
};
