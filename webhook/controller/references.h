/*
 * Which groups live pods refer to. Any pod may name any group, and annotations cannot be selected
 * on, so this takes a list of the whole namespace. One list serves all the deletions that waited
 * for it. Thread-safe, if only one thread at a time works on a namespace.
 */
#pragma once

#include "webhook/cluster/cluster.h"

struct references {
    struct memo *listings, *next_lists; /* By namespace. */
    struct memo *blocked;               /* By the UID of a group that could not be deleted. */
};

struct references references_new(void);
void references_free(struct references *references);

/* The namespace's list, if it is recent and began after `since`. It lives in `arena`. */
const json_t *references_recall(const struct references *references, struct arena *arena,
                                const char *namespace, millis since);

/* How long until the namespace may be listed again. Deletions gather meanwhile. May be negative. */
millis references_pause(const struct references *references, const char *namespace);

bool references_list(const struct references *references, struct kube_client *client,
                     const char *namespace, struct error *error);

/* The name of a live pod in that list that refers to `group`, or NULL. */
const char *references_find(const json_t *listing, const struct group *group);

/*
 * We watch only Spark's pods, so nothing tells us when another pod lets go of a group. These note
 * that one has not, and say how long to wait before looking again: as long as it has lasted so far.
 */
void references_note_block(const struct references *references, const struct group *group);
millis references_wait(const struct references *references, const struct group *group);
