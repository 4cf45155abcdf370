/* What the summary's findings and section about a build share. */
#pragma once

#include "report/builds/step_times.h"
#include "report/summary/summary.h"

/* Unknown figures are NaN. */
struct build_view {
    GPtrArray *steps; /* by weighted time, the greatest first; NULL if the run is no build */
    struct step_overlap overlap;
    long double wall_ns;
    long double cpu_ns;
    long double cpus;
    long double memory_bytes; /* the machine's, or the control group's limit */
    size_t kind_counts[STEP_KIND_COUNT];
    size_t misses;
};

struct build_view build_view_of(const struct summary *summary);

/* "compiling a.c", as a new string. */
char *build_view_describe(const struct step *step);

/* A new sparkline of the cores that the steps kept busy, and the value of its highest bar. */
char *build_view_cores(const struct build_view *view, double *highest);

/* The findings about single steps, and those about the build as a whole. */
void step_findings_add(struct summary *summary, const struct build_view *view);
void build_findings_add(struct summary *summary, const struct build_view *view);
