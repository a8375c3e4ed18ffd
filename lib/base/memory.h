/*
 * Allocation that cannot fail, and cleanup at the end of a scope.
 *
 * A webhook that is out of memory has no safe answer to give, so it exits and is restarted. No
 * caller checks for NULL, and a half-built patch can never be sent.
 */
#pragma once

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(text, first) __attribute__((format(printf, text, first)))

/* `AUTO(buffer_free) struct buffer body` calls buffer_free(&body) when `body` leaves scope. */
#define AUTO(function) __attribute__((cleanup(function)))

enum { EXIT_OUT_OF_MEMORY = 71 };

/* Makes jansson follow the same rule. Call it once, before any JSON or thread exists. */
void memory_init(void);

_Noreturn void memory_exhausted(void);

/* Returns `pointer`, the result of a library's allocation, or exits if it is NULL. */
static inline __attribute__((returns_nonnull)) void *must(void *pointer)
{
    if (!pointer)
        memory_exhausted();
    return pointer;
}

#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif

/* A sanitizer is watching, and must see each block come and go. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define MEMORY_IS_CHECKED 1
#else
#define MEMORY_IS_CHECKED 0
#endif

/* Makes JSON cheaper on this thread, which must last as long as the process. */
void memory_keep_spare_blocks(void);
