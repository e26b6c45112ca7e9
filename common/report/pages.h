/* The self-contained HTML reports of `eval` and `sweep`. */
#pragma once

#include "chart/page.h"
#include "report/sweep.h"

bool write_eval_page(const struct profile *profile, const char *model_path, const char *data_name,
                     const char *path, struct error *err);

/* `commands` deploy the advised point. */
bool write_sweep_page(const struct sweep *sweep, const char *data_name, const char *commands,
                      const char *path, struct error *err);

/* Call before the work: fails if `path`, unless it is NULL, cannot be written or is one of the inputs. */
bool report_check_output(const char *path, const struct text_list *inputs, struct error *err);
