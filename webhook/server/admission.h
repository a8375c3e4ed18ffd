/* POST /mutate: taking a review in, and answering it. */
#pragma once

#include "webhook/server/pending.h"

/* Sets up `admission`, which must outlive the server that is given the handler. */
struct http_handler admission_handler(struct admission *admission, struct cluster *cluster);
