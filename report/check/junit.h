#pragma once

#include <stdio.h>

/* Writes a list of outcomes as JUnit XML, within what both Jenkins and GitLab accept. It has the
 * form of export_to_file's callback. */
int junit_write(FILE *file, void *outcomes);
