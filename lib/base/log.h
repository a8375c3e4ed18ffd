/*
 * One JSON object per line on standard error:
 *
 *     log_info("group created", "namespace", namespace, "group", name);
 *
 * The message is a constant, and whatever varies goes into a field. NULL values are left out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR };

/* Takes a level's name. Call it before other threads start. */
void log_set_level(const char *name);

bool log_is_on(enum log_level level);

/* `words` is the message, then keys and values in turn, then a NULL key. */
void log_write(enum log_level level, const char *const *words);

#define log_at(level, ...) log_write(level, (const char *const[]){__VA_ARGS__, NULL})
#define log_info(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_warn(...) log_at(LOG_WARN, __VA_ARGS__)
#define log_error(...) log_at(LOG_ERROR, __VA_ARGS__)
