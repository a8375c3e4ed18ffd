/* `doctor`'s checks of a configuration that could be read. */
#pragma once

#include "lib/schedulers/volcano/config.h"

void check_hierarchy(const struct config *config);
void check_reclaim(const struct config *config);
