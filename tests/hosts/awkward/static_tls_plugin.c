/* It takes nearly all of the 1,664 bytes of static TLS that glibc sets aside for dlopen. */
__attribute__((tls_model("initial-exec"))) _Thread_local char plugin_state[1650];

void *plugin_finds_state(void *unused)
{
    (void)unused;
    return plugin_state;
}
