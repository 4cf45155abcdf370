/* Gives deflate ten pieces of 1,000 bytes, then finishes the stream. */
#include <zlib.h>

int main(void)
{
    static unsigned char input[1000];
    static unsigned char output[20000];
    z_stream stream = {.next_out = output, .avail_out = sizeof output};
    int result = deflateInit(&stream, Z_DEFAULT_COMPRESSION);
    for (int i = 0; i < 10 && result == Z_OK; i++) {
        stream.next_in = input;
        stream.avail_in = sizeof input;
        result = deflate(&stream, Z_NO_FLUSH);
    }
    return result != Z_OK || deflate(&stream, Z_FINISH) != Z_STREAM_END ||
           deflateEnd(&stream) != Z_OK;
}
