/* A scheduler's configuration as YAML again, and the command that stores it. */
#include "lib/schedulers/volcano/config.h"

#include "lib/base/buffer.h"
#include "lib/base/manifest.h"
#include "lib/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <yaml.h>

/* libyaml quotes what its syntax demands, but would leave the string "no" to become a boolean. */
static bool needs_quotes(struct arena *arena, const char *text)
{
    const char *line = arena_printf(arena, "key: %s", text);
    struct list documents = {0};
    struct error error;
    if (!isalpha((unsigned char)*text) ||
        !manifests_parse(arena, CONFIG_KEY, line, strlen(line), &documents, &error) ||
        !documents.count)
        return true;
    return !text_is(json_text(((const struct manifest *)documents.items[0])->object, "key"), text);
}

/* With its decimal point, since Volcano tells integers from reals in a plugin's arguments. */
static const char *format_real(struct arena *arena, double value)
{
    const char *text = arena_printf(arena, "%.15g", value);
    if (strtod(text, NULL) != value)
        text = arena_printf(arena, "%.17g", value);
    return strpbrk(text, ".e") ? text : arena_printf(arena, "%s.0", text);
}

static int add_scalar(yaml_document_t *document, const char *text, bool quoted)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
                                    quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                           : YAML_PLAIN_SCALAR_STYLE);
}

static int add_string(struct arena *arena, yaml_document_t *document, const char *text)
{
    return add_scalar(document, text, needs_quotes(arena, text));
}

static void must_succeed(int succeeded)
{
    if (!succeeded)
        memory_exhausted();
}

/* Returns the node's number. */
static int add_node(struct arena *arena, yaml_document_t *document, const json_t *json)
{
    int node;
    if (json_is_object(json)) {
        node = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
        must_succeed(node);
        json_each_field(key, value, json) {
            int name = add_string(arena, document, key);
            must_succeed(name);
            must_succeed(yaml_document_append_mapping_pair(document, node, name,
                                                           add_node(arena, document, value)));
        }
    } else if (json_is_array(json)) {
        node = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
        must_succeed(node);
        json_each(item, json)
            must_succeed(yaml_document_append_sequence_item(document, node,
                                                            add_node(arena, document, item)));
    } else if (json_is_string(json)) {
        node = add_string(arena, document, json_string_value(json));
    } else if (json_is_real(json)) {
        node = add_scalar(document, format_real(arena, json_real_value(json)), false);
    } else {
        node = add_scalar(document, json_format(arena, json), false);
    }
    must_succeed(node);
    return node;
}

static int append(void *buffer, unsigned char *bytes, size_t length)
{
    return buffer_append(buffer, bytes, length);
}

/* NULL if it is more than a ConfigMap holds, as it can be once its aliases are written out. */
static const char *format_yaml(struct arena *arena, const json_t *json)
{
    yaml_document_t document;
    must_succeed(yaml_document_initialize(&document, NULL, NULL, NULL, true, true));
    add_node(arena, &document, json);

    AUTO(buffer_free) struct buffer text = {.limit = MIB};
    AUTO(yaml_emitter_delete) yaml_emitter_t emitter;
    must_succeed(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_output(&emitter, append, &text);
    yaml_emitter_set_width(&emitter, -1);
    /* This frees the document, whether or not it succeeds. */
    return yaml_emitter_dump(&emitter, &document) ? arena_strdup(arena, text.data) : NULL;
}

const char *config_patch_command(const struct config *config)
{
    ARENA(scratch);
    const char *text = format_yaml(scratch, config->conf);
    if (!text)
        return NULL;
    const json_t *metadata = json_at(config->config_map, "metadata");
    json_auto_t *patch = json_object();
    json_put(patch, json_incref(json_at(metadata, "resourceVersion")), "metadata",
             "resourceVersion");
    json_put(patch, text_json(text), "data", CONFIG_KEY);
    return findings_kubectl(config->findings, json_text(metadata, "namespace"), "patch",
                            "configmap", json_text(metadata, "name"), "--type=merge", "-p",
                            json_format(scratch, patch));
}
