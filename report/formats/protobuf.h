/* Writes the two kinds of protocol buffer field that pprof's format uses. */
#pragma once

#include <glib.h>
#include <stdint.h>

void protobuf_add_number(GByteArray *message, unsigned field, uint64_t number);
void protobuf_add_bytes(GByteArray *message, unsigned field, const void *bytes, size_t length);

/* Adds `inner` as a field, and frees it. */
void protobuf_add_message(GByteArray *message, unsigned field, GByteArray *inner);

/* A number with no field, as an element of a packed list. */
void protobuf_add_varint(GByteArray *list, uint64_t number);
