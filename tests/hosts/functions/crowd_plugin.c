/* crowd_0 to crowd_8999, which are all one function. */
long crowd(long value)
{
    return value + 1;
}

__asm__(".altmacro\n"
        ".macro alias number\n"
        ".globl crowd_\\number\n"
        ".type crowd_\\number, STT_FUNC\n"
        ".set crowd_\\number, crowd\n"
        ".endm\n"
        ".set counter, 0\n"
        ".rept 9000\n"
        "alias %counter\n"
        ".set counter, counter + 1\n"
        ".endr\n"
        ".noaltmacro\n");
