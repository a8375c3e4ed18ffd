/* Time. Deadlines and durations are milliseconds; deadlines are on the monotonic clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef int64_t millis;

#define SECOND ((millis)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

millis clock_now(void);
double clock_seconds(void); /* The same clock, finely enough to time a request. */

/* Between `delay` and one and a half times it, so that replicas do not retry in step. */
millis clock_jitter(millis delay);

/* "250ms", "1.5s", "1m30s", "24h", "90d": Go's spelling, with days. */
bool clock_parse_duration(const char *text, millis *duration);

/* Kubernetes timestamps (RFC 3339 in UTC). Anything else parses as 0. */
time_t clock_parse_time(const char *text);
struct timestamp {
    char text[sizeof "2006-01-02T15:04:05Z"];
};
struct timestamp clock_format_time(time_t time);

/* "45s", "4m", "3h" or "12d", as kubectl shows an age. */
struct timestamp clock_format_age(time_t seconds);
