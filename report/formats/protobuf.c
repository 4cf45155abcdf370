#include "report/formats/protobuf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_DELIMITED = 2
};

void protobuf_add_varint(GByteArray *list, uint64_t number)
{
    do {
        uint8_t byte = (uint8_t)((number & 0x7f) | (number > 0x7f ? 0x80 : 0));
        g_byte_array_append(list, &byte, 1);
        number >>= 7;
    } while (number > 0);
}

void protobuf_add_number(GByteArray *message, unsigned field, uint64_t number)
{
    protobuf_add_varint(message, field << 3 | WIRE_VARINT);
    protobuf_add_varint(message, number);
}

void protobuf_add_bytes(GByteArray *message, unsigned field, const void *bytes, size_t length)
{
    protobuf_add_varint(message, field << 3 | WIRE_DELIMITED);
    protobuf_add_varint(message, length);
    g_byte_array_append(message, bytes, (guint)length);
}

void protobuf_add_message(GByteArray *message, unsigned field, GByteArray *inner)
{
    protobuf_add_bytes(message, field, inner->data, inner->len);
    g_byte_array_unref(inner);
}
