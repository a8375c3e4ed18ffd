/* Both sort the findings. Text shows only the first few of each check, unless `all` is set. */
#pragma once

#include "lib/plan/findings.h"

void print_findings_as_text(struct findings *findings, const char *scope, bool all);
void print_findings_as_json(struct findings *findings);
