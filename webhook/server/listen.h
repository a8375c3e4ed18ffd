/* Opening a listening socket. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/*
 * `address` is HOST:PORT, [HOST]:PORT, or :PORT for every address of IPv4 and IPv6. Returns the
 * socket and sets `bound` to the address that it got, or returns -1.
 */
int listen_on(struct arena *arena, const char *address, const char **bound, struct error *error);
