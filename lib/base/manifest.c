#include "lib/base/manifest.h"

#include "lib/base/buffer.h"
#include "lib/base/json.h"
#include "lib/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum {
    MAX_FILE_MIB = 256,
    MAX_DEPTH = 128,

    /*
     * A value takes up to 400 bytes once it is built. Real text has over 4 bytes for each, and the
     * spare values are for its aliases.
     */
    TEXT_PER_VALUE = 4,
    SPARE_VALUES = 1 << 17,
    COPIED_TEXT_PER_VALUE = 64,
};

/* A document as written. An alias is the anchored node itself. */
struct node {
    yaml_event_type_t type;
    const char *text;
    size_t line;
    bool plain;           /* A scalar whose type follows from its spelling. */
    size_t values;        /* That building it would make. 0 until its end has been read. */
    struct list children; /* In a mapping, keys and values in turn. */
};

struct place {
    const json_t *value;
    size_t line;
};

struct reader {
    struct arena *arena;
    const char *file;
    struct list *manifests;
    struct error *error;
    size_t most_values, values; /* Of all documents, with their aliases expanded. */
    yaml_parser_t parser;

    /* Of the current document. */
    struct arena *scratch;
    struct list anchored; /* The nodes that have an anchor. */
    json_t *anchors;      /* From name to place in `anchored`. */
    struct list places;
};

static bool fail_at(const struct reader *reader, size_t line, const char *problem)
{
    return fail(reader->error, "%s:%zu: %s", reader->file, line, problem);
}

static bool count_values(struct reader *reader, size_t line, size_t values)
{
    reader->values += values;
    return reader->values <= reader->most_values ||
           fail(reader->error,
                "%s:%zu: more than %zu values, counting all that aliases repeat; use fewer",
                reader->file, line, reader->most_values);
}

/* From text to nodes. */

static bool next_event(struct reader *reader, yaml_event_t *event)
{
    const yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(&reader->parser, event))
        return true;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    if (parser->error == YAML_READER_ERROR)
        return fail(reader->error, "%s: %s at byte %zu; save the file as UTF-8 text", reader->file,
                    parser->problem, parser->problem_offset);
    return fail(reader->error, "%s:%zu: invalid YAML: %s%s%s", reader->file,
                parser->problem_mark.line + 1, parser->problem, parser->context ? " " : "",
                text_or(parser->context, ""));
}

static struct node *new_node(struct reader *reader, const yaml_event_t *event)
{
    struct node *node = ARENA_MAKE(reader->scratch, struct node, .type = event->type,
                                   .line = event->start_mark.line + 1);
    const yaml_char_t *anchor = event->type == YAML_MAPPING_START_EVENT
                                    ? event->data.mapping_start.anchor
                                    : event->data.sequence_start.anchor;
    if (event->type == YAML_SCALAR_EVENT) {
        const char *tag = (const char *)event->data.scalar.tag;
        anchor = event->data.scalar.anchor;
        node->text = arena_strdup(reader->scratch, (const char *)event->data.scalar.value);
        node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                      !text_is(tag, YAML_STR_TAG) && !text_is(tag, "!");
    }
    if (anchor) {
        json_object_set_new(reader->anchors, (const char *)anchor,
                            json_integer((json_int_t)reader->anchored.count));
        list_append(reader->scratch, &reader->anchored, node);
    }
    return node;
}

static bool read_alias(struct reader *reader, const char *name, size_t line, struct node **node)
{
    const json_t *anchor = json_object_get(reader->anchors, name);
    if (!anchor)
        return fail(reader->error, "%s:%zu: *%s has no anchor earlier in its document",
                    reader->file, line, name);
    *node = (struct node *)reader->anchored.items[json_integer_value(anchor)];
    if (!(*node)->values)
        return fail_at(reader, line, "aliases refer to themselves");
    return count_values(reader, line, (*node)->values);
}

/* Leaves `*node` NULL at the end of the enclosing collection, or of the stream. */
static bool read_node(struct reader *reader, int depth, struct node **node)
{
    AUTO(yaml_event_delete) yaml_event_t event = {0};
    *node = NULL;
    do {
        yaml_event_delete(&event);
        if (!next_event(reader, &event))
            return false;
    } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
             event.type == YAML_DOCUMENT_END_EVENT);
    size_t line = event.start_mark.line + 1;
    if (event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, (const char *)event.data.alias.anchor, line, node);
    bool collection =
        event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
    if (!collection && event.type != YAML_SCALAR_EVENT)
        return true;
    if (depth > MAX_DEPTH)
        return fail_at(reader, line, "nested too deeply");
    *node = new_node(reader, &event);
    size_t before = reader->values;
    /* A long text counts as many values, since each alias copies it. */
    if (!count_values(reader, line, 1 + strlen(text_or((*node)->text, "")) / COPIED_TEXT_PER_VALUE))
        return false;
    for (struct node *child; collection; list_append(reader->scratch, &(*node)->children, child)) {
        if (!read_node(reader, depth + 1, &child))
            return false;
        if (!child)
            break;
    }
    (*node)->values = reader->values - before;
    return true;
}

/* From nodes to JSON. */

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && (**words != *text || !text_is(text, *words)))
        words++;
    return *words;
}

static json_t *number_value(struct arena *scratch, const char *text)
{
    if (!isdigit((unsigned char)*text) && !strchr("+-.", *text))
        return NULL;
    char *digits = arena_strdup(scratch, text);
    char *end = digits;
    for (; *text; text++)
        if (*text != '_')
            *end++ = *text;
    *end = '\0';
    errno = 0;
    long long whole =
        text_starts(digits, "0o") ? strtoll(digits + 2, &end, 8) : strtoll(digits, &end, 0);
    if (!*end && !errno)
        return json_integer(whole);
    double real = strtod(digits, &end);
    bool decimal = !digits[strspn(digits, "0123456789+-.eE")];
    return !*end && decimal && isfinite(real) ? json_real(real) : NULL;
}

static json_t *scalar_value(const struct reader *reader, const struct node *node, bool as_text)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const trues[] = {"true", "True", "TRUE", "yes", "Yes", "YES",
                                        "on",   "On",   "ON",   "y",   "Y",   NULL};
    static const char *const falses[] = {"false", "False", "FALSE", "no", "No", "NO",
                                         "off",   "Off",   "OFF",   "n",  "N",  NULL};
    if (node->plain && is_one_of(node->text, nulls))
        return json_null();
    if (!node->plain || as_text)
        return text_json(node->text);
    if (is_one_of(node->text, trues))
        return json_true();
    if (is_one_of(node->text, falses))
        return json_false();
    json_t *number = number_value(reader->scratch, node->text);
    return number ? number : text_json(node->text);
}

static json_t *build(struct reader *reader, const struct node *node, int depth, bool as_text);

/* `<<: *a` or `<<: [*a, *b]`. The mapping's own keys win, and then the earlier source. */
static bool merge(struct reader *reader, size_t line, json_t *object, json_t *source)
{
    json_each(item, source)
        if (!merge(reader, line, object, item))
            return false;
    /* The keys count again, since each of a nest of merges copies them. */
    return json_is_array(source) || (count_values(reader, line, json_object_size(source)) &&
                                     (json_object_update_missing(object, source) == 0 ||
                                      fail_at(reader, line, "<< takes mappings only")));
}

static bool add_field(struct reader *reader, json_t *object, const struct node *key,
                      const struct node *node, int depth, bool as_text)
{
    if (key->type != YAML_SCALAR_EVENT)
        return fail_at(reader, key->line, "a key must be text");
    /* Files joined with cat each have their byte-order mark in front of their first key. */
    const char *name = key->text + (text_starts(key->text, BYTE_ORDER_MARK) ? 3 : 0);
    if (depth == 0 && text_is(name, "kind") && json_object_get(object, name))
        return fail_at(reader, key->line, "a second kind; put a line of --- between objects");
    json_auto_t *value = build(reader, node, depth + 1, as_text || text_is(name, "sparkConf"));
    if (!value)
        return false;
    if (key->plain && text_is(name, "<<"))
        return merge(reader, key->line, object, value);
    return json_object_set(object, name, value) == 0 ||
           fail_at(reader, key->line, "a key is not UTF-8");
}

static json_t *collection_value(struct reader *reader, const struct node *node, int depth,
                                bool as_text)
{
    bool mapping = node->type == YAML_MAPPING_START_EVENT;
    json_auto_t *json = mapping ? json_object() : json_array();
    const void **children = node->children.items;
    for (size_t i = 0; i < node->children.count; i += mapping ? 2 : 1) {
        bool added =
            mapping ? add_field(reader, json, children[i], children[i + 1], depth, as_text)
                    : !json_array_append_new(json, build(reader, children[i], depth + 1, as_text));
        if (!added)
            return NULL;
    }
    return json_incref(json);
}

static json_t *build(struct reader *reader, const struct node *node, int depth, bool as_text)
{
    if (depth > MAX_DEPTH) {
        fail_at(reader, node->line, "aliases nest too deeply");
        return NULL;
    }
    json_t *value = node->type == YAML_SCALAR_EVENT
                        ? scalar_value(reader, node, as_text)
                        : collection_value(reader, node, depth, as_text);
    /* jansson shares one true, one false and one null, so those have no place of their own. */
    if (value && !json_is_boolean(value) && !json_is_null(value)) {
        struct place place = {value, node->line};
        list_append(reader->arena, &reader->places, ARENA_COPY(reader->arena, place));
    }
    return value;
}

size_t manifest_line(const struct manifest *manifest, const json_t *value)
{
    /* Backwards: a value that was overridden and freed may have had the same address. */
    for (size_t i = manifest->places.count; i-- > 0;) {
        const struct place *place = manifest->places.items[i];
        if (place->value == value)
            return place->line;
    }
    return manifest->line;
}

/* From documents to manifests. */

static bool add_object(struct reader *reader, const json_t *object, size_t line);

/* The places of an item end with its own, and follow those of the item before it. */
static bool add_items(struct reader *reader, const json_t *items, size_t line)
{
    struct list rest = reader->places;
    json_each(item, items) {
        if (json_is_null(item)) /* It has no place, so the search would go through them all. */
            continue;
        size_t count = 0;
        while (count < rest.count && ((const struct place *)rest.items[count])->value != item)
            count++;
        reader->places = (struct list){0};
        if (count < rest.count) {
            line = ((const struct place *)rest.items[count++])->line;
            reader->places = (struct list){rest.items, count};
            rest = (struct list){rest.items + count, rest.count - count};
        }
        if (!add_object(reader, item, line))
            return false;
    }
    return true;
}

static bool add_object(struct reader *reader, const json_t *object, size_t line)
{
    if (json_is_null(object))
        return true;
    if (!json_is_object(object))
        return fail_at(reader, line, "expected a Kubernetes object, with apiVersion and kind");
    if (text_ends(json_text(object, "kind"), "List") && json_object_get(object, "items"))
        return add_items(reader, json_at(object, "items"), line);
    struct manifest manifest = {object, reader->file, line, reader->places};
    list_append(reader->arena, reader->manifests, ARENA_COPY(reader->arena, manifest));
    return true;
}

static bool read_document(struct reader *reader, bool *more)
{
    ARENA(scratch);
    reader->scratch = scratch;
    reader->places = reader->anchored = (struct list){0};
    reader->anchors = arena_json(scratch, json_object());
    struct node *root;
    bool valid = read_node(reader, 0, &root);
    *more = root;
    if (valid && root) {
        const json_t *object = arena_json(reader->arena, build(reader, root, 0, false));
        valid = object && add_object(reader, object, root->line);
    }
    reader->scratch = NULL;
    return valid;
}

/* libyaml's time grows with the square of their number, and it copies them for each use. */
static bool has_tag_directive(const char *text, size_t length)
{
    const char *end = text + length;
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), "%TAG", 4)); at++) {
        /* YAML has line breaks outside ASCII too. */
        bool starts_line = at == text || at[-1] == '\n' || at[-1] == '\r' || !isascii(at[-1]);
        if (starts_line && end - at > 4 && isblank((unsigned char)at[4]))
            return true;
    }
    return false;
}

static bool read_yaml(struct reader *reader, const char *text, size_t length)
{
    if (has_tag_directive(text, length))
        return fail(reader->error, "%s: %%TAG directives are not supported; remove them",
                    reader->file);
    if (!yaml_parser_initialize(&reader->parser))
        memory_exhausted();
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)text, length);
    bool valid = true;
    for (bool more = true; valid && more;)
        valid = read_document(reader, &more);
    yaml_parser_delete(&reader->parser);
    return valid;
}

/* JSON that is not also YAML: several objects in a row, or escaped surrogate pairs. */
static bool read_json(struct reader *reader, const char *text, size_t length)
{
    reader->places = (struct list){0};
    reader->values = 0;
    /* jansson cannot be stopped part way, but each value inside another follows one of these. */
    for (size_t at = 0, line = 1; at < length; line += text[at++] == '\n')
        if (!count_values(reader, line, text[at] == ',' || text[at] == '[' || text[at] == '{'))
            return false;
    size_t line = 1;
    for (size_t at = 0, parsed = 0; at < length; at++) {
        if (at >= parsed && !isspace((unsigned char)text[at])) {
            json_error_t problem;
            json_t *object = json_loadb(text + at, length - at, JSON_DISABLE_EOF_CHECK, &problem);
            if (!arena_json(reader->arena, object))
                return fail(reader->error, "%s:%zu: invalid JSON: %s", reader->file,
                            line + (size_t)problem.line - 1, problem.text);
            if (!add_object(reader, object, line))
                return false;
            parsed = at + (size_t)problem.position;
        }
        line += text[at] == '\n';
    }
    return true;
}

static bool looks_like_json(const char *text, size_t length)
{
    for (const char *expected = "{\""; *expected; text++, length--)
        if (!length || (!isspace((unsigned char)*text) && *text != *expected++))
            return false;
    return true;
}

/* Mistakes that are hard to see in an editor, and that libyaml's message does not name. */
static bool add_likely_cause(const char *text, size_t length, struct error *error)
{
    static const struct pair causes[] = {
        {"\xc2\xa0", "has a no-break space; type a plain one"},
        {"\n\t", "is indented with a tab; use spaces"},
        {"```", "has a Markdown fence; remove it"},
        {"{{", "has a {{ template }}; render it first"},
        {"{%", "has a {% template %}; render it first"},
    };
    for (size_t i = 0; i < COUNT(causes); i++) {
        const char *found = memmem(text, length, causes[i].key, strlen(causes[i].key));
        if (!found)
            continue;
        size_t line = 1;
        for (; text <= found; text++)
            line += *text == '\n';
        struct error first = *error;
        return fail(error, "%s (line %zu %s)", first.message, line, causes[i].value);
    }
    return false;
}

bool manifests_parse_within(struct arena *arena, const char *file, const char *text, size_t length,
                            size_t most_values, struct list *manifests, struct error *error)
{
    struct reader reader = {arena, arena_strdup(arena, file), manifests, error, most_values};
    if (length >= 3 && !memcmp(text, BYTE_ORDER_MARK, 3)) {
        text += 3;
        length -= 3;
    }
    /* YAML goes first even for JSON, because libyaml tells us the line of every value. */
    size_t before = manifests->count;
    if (read_yaml(&reader, text, length))
        return true;
    manifests->count = before;
    return looks_like_json(text, length) ? read_json(&reader, text, length)
                                         : add_likely_cause(text, length, error);
}

bool manifests_parse(struct arena *arena, const char *file, const char *text, size_t length,
                     struct list *manifests, struct error *error)
{
    return manifests_parse_within(arena, file, text, length, SPARE_VALUES + length / TEXT_PER_VALUE,
                                  manifests, error);
}

static bool read_file(struct arena *arena, const char *path, struct list *manifests,
                      struct error *error)
{
    AUTO(buffer_free) struct buffer text = {.limit = MAX_FILE_MIB * MIB};
    return buffer_read_file(&text, path, error) &&
           manifests_parse(arena, text_is(path, "-") ? "<stdin>" : path, text.data, text.length,
                           manifests, error);
}

static int is_manifest(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return entry->d_type != DT_DIR && *name != '.' &&
           (text_ends(name, ".yaml") || text_ends(name, ".yml") || text_ends(name, ".json"));
}

struct list manifests_files(struct arena *arena, const char *path)
{
    struct list files = {0};
    struct dirent **entries;
    int count = text_is(path, "-") ? -1 : scandir(path, &entries, is_manifest, alphasort);
    if (count < 0) {
        list_append(arena, &files, path);
        return files;
    }
    const char *separator = text_ends(path, "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        list_append(arena, &files,
                    arena_printf(arena, "%s%s%s", path, separator, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
    return files;
}

bool manifests_read(struct arena *arena, const char *path, struct list *manifests,
                    struct error *error)
{
    struct list files = manifests_files(arena, path);
    list_each(const char, file, files)
        if (!read_file(arena, file, manifests, error))
            return false;
    return true;
}
