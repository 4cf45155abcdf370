#include "report/runs/derived_tables.h"

#include "report/runs/hints.h"
#include "report/runs/run_declarations.h"

REGISTRY_DECLARE(derived_table);

GArray *derived_tables_sources(const struct table_declaration *table)
{
    GArray *sources = g_array_new(false, false, sizeof(struct derived_source));
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, (void *)table);
    g_autoptr(GArray) hints = hints_list(tables, "made-from");
    EACH_HINT(hints, hint) {
        struct derived_source source = {.column = hints_next_word(&hint->text)};
        source.from_table = hints_next_word(&hint->text);
        source.from_column = hints_next_word(&hint->text);
        g_array_append_val(sources, source);
    }
    return sources;
}

static void clear_derivation(void *item)
{
    struct derivation *derivation = item;
    g_ptr_array_unref(derivation->sources);
    if (derivation->state) {
        derivation->maker->release(derivation->state);
    }
}

void derived_tables_declare(struct run_set *set)
{
    g_array_set_clear_func(set->derivations, clear_derivation);
    REGISTRY_EACH(derived_table, entry) {
        struct table_declaration declaration;
        if (!(*entry)->declare(set, &declaration) || run_set_declaration(set, declaration.name) ||
            set->declarations->len == PROFILE_MAX_TABLES) {
            continue;
        }
        void *state = (*entry)->prepare ? (*entry)->prepare(set) : NULL;
        run_declarations_adopt(set, &declaration);
        struct derivation derivation = {*entry, run_set_declaration(set, declaration.name),
                                        g_ptr_array_new(), state};
        g_autoptr(GArray) sources = derived_tables_sources(&declaration);
        for (size_t i = 0; i < sources->len; i++) {
            g_ptr_array_add(derivation.sources,
                            (void *)g_array_index(sources, struct derived_source, i).from_table);
        }
        g_ptr_array_add(derivation.sources, NULL);
        g_array_append_val(set->derivations, derivation);
    }
}

const struct derivation *derived_tables_find(const struct run_set *set, const char *table)
{
    for (size_t i = 0; i < set->derivations->len; i++) {
        const struct derivation *derivation =
            &g_array_index(set->derivations, struct derivation, i);
        if (strcmp(derivation->declaration->name, table) == 0) {
            return derivation;
        }
    }
    return NULL;
}

void derived_tables_add_losses(struct run_set *set, const struct process *process,
                               const struct profile *profile)
{
    struct table *warnings = profile_table(profile, "warnings");
    for (size_t i = 0; warnings && i < set->derivations->len; i++) {
        const struct derived_table *maker =
            g_array_index(set->derivations, struct derivation, i).maker;
        if (maker->add_losses) {
            maker->add_losses(set, process, warnings);
        }
    }
}

void derived_tables_add_loss(struct table *warnings, const char *collector, const char *incomplete,
                             const char *message)
{
    const char *const texts[][2] = {
        {"collector", collector}, {"incomplete", incomplete}, {"message", message}};
    struct value values[TABLE_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        int position = table_column(warnings, texts[i][0]);
        g_autofree char *valid = g_utf8_make_valid(texts[i][1], -1);
        const struct name *name = name_pool_string(warnings->names, valid);
        if (position < 0 || warnings->declaration->columns[position].type != COLUMN_NAME || !name) {
            return;
        }
        values[position] = (struct value){VALUE_NAME, .name = name};
    }
    int count = table_column(warnings, "count");
    if (count >= 0 && warnings->declaration->columns[count].type == COLUMN_INTEGER) {
        values[count] = (struct value){VALUE_INTEGER, .integer = 1};
        table_add(warnings, values);
        table_finish(warnings);
    }
}
