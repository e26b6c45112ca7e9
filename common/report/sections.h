/* The parts that both reports have. Each draws one model's profile. */
#pragma once

#include "chart/page.h"
#include "report/profile.h"

enum { TRADE_OFF_HEIGHT = 300 };

/* Begins the page, and opens it with the recommendation. */
void section_advice(struct page *page, const struct profile *profile, const char *data_name,
                    const char *commands);

/* Charts, for a grid. Those that do not apply to the model draw nothing. */
void chart_served_against_bill(struct page *page, const struct profile *profile);
void chart_training_curves(struct page *page, const struct model *model);
void chart_error_by_horizon(struct page *page, const struct profile *profile);
void chart_sample(struct page *page, const struct profile *profile);
void chart_reliance(struct page *page, const struct profile *profile);

void section_bytes(struct page *page, const struct profile *profile);
