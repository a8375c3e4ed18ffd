#include "lib/kube/resource.h"

#include "lib/base/text.h"

#include <ctype.h>

const char *kube_resource_name(struct arena *arena, const struct kube_resource *resource)
{
    struct list parts = text_split(arena, resource->api, "/");
    if (parts.count < 3)
        return resource->plural;
    return arena_printf(arena, "%s.%s", resource->plural, (const char *)parts.items[1]);
}

bool kube_kind_is(const struct kube_kind *kind, const char *api_version, const char *name)
{
    /* With the slash after the group, or for the core group the end of "v1". */
    size_t length = strcspn(kind->api_version, "/") + 1;
    return api_version && text_is(name, kind->kind) &&
           !strncmp(api_version, kind->api_version, length);
}

bool kube_is_label_value(const char *text)
{
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) &&
            (i == 0 || i == length - 1 || !strchr("-_.", text[i])))
            return false;
    return length <= 63;
}

const struct kube_kind kube_pods = {"pods", "v1", "Pod", {"/api/v1", "pods"}};
