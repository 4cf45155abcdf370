/* The first finding names the line to change. Sleeps stand for work, so load does not matter. */
#include "tests/system/report/lines/project.h"

static char *summary_of(const char *script)
{
    project_put("job.py", script);
    char *summary = project_run("$P run -o r " PYTHON " job.py 2>&1")->out;
    assert_says(summary, "Findings\n");
    return strstr(summary, "Findings\n") + strlen("Findings\n  * ");
}

Test(findings, a_blocking_call_comes_before_an_idle_event_loop)
{
    char *text = summary_of("import asyncio, time\n"
                            "async def handle():\n"
                            "    await asyncio.sleep(0.8)\n"
                            "    time.sleep(0.6)\n"
                            "asyncio.run(handle())\n");
    cr_assert_eq(strstr(text, "handle (job.py:4) took "), text, "%s", text);
    assert_says(text, "4 | time.sleep(0.6)\n");
    assert_says(text, "This blocks the event loop");
    cr_assert(strstr(text, "\nLines") < strstr(text, "\nTime"));
    assert_says(project_run("$P report r -f json -t lines")->out,
                "\"source\":\"time.sleep(0.6)\",\"path\"");
}

Test(findings, a_workers_line_comes_before_the_wait_for_it)
{
    char *text = summary_of("import concurrent.futures, time\n"
                            "def work(_):\n"
                            "    end = time.monotonic() + 0.8\n"
                            "    while time.monotonic() < end: sum(range(10000))\n"
                            "with concurrent.futures.ProcessPoolExecutor(2) as pool:\n"
                            "    list(pool.map(work, range(2)))\n");
    cr_assert_eq(strstr(text, "work (job.py:4) took "), text, "%s", text);
}

Test(findings, the_users_own_module_is_not_an_import)
{
    project_put("tables.py", "import time\ntime.sleep(0.6)\n");
    char *text = summary_of("import tables\n");
    cr_assert_eq(strstr(text, "<module> (tables.py:2) took "), text, "%s", text);
}

Test(findings, a_servers_loop_is_not_blamed_for_its_handlers)
{
    char *text = summary_of("import socket, socketserver, threading, time\n"
                            "class Handler(socketserver.BaseRequestHandler):\n"
                            "    def handle(self):\n"
                            "        time.sleep(1)\n"
                            "        self.server.shutdown()\n"
                            "server = socketserver.ThreadingUnixStreamServer('socket', Handler)\n"
                            "socket.socket(socket.AF_UNIX).connect('socket')\n"
                            "server.serve_forever(0.05)\n");
    cr_assert_eq(strstr(text, "handle (job.py:4) took "), text, "%s", text);
}

Test(findings, nor_is_a_sleep_that_polls_for_a_thread)
{
    char *text = summary_of("import threading, time\n"
                            "def work():\n"
                            "    while time.thread_time() < 0.6: sum(range(10000))\n"
                            "thread = threading.Thread(target=work)\n"
                            "thread.start()\n"
                            "while thread.is_alive(): time.sleep(0.05)\n");
    cr_assert_eq(strstr(text, "work (job.py:3) took "), text, "%s", text);
}

Test(findings, a_pool_that_stops_its_workers_is_no_problem)
{
    char *text = summary_of("import multiprocessing, time\n"
                            "if __name__ == '__main__':\n"
                            "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
                            "        pool.apply(abs, [1])\n"
                            "        pool.apply_async(time.sleep, [60])\n"
                            "        time.sleep(0.3)\n");
    assert_says(text, "  - python3 died");
}

Test(findings, the_line_that_waits_for_a_child_is_among_the_lines)
{
    char *text = summary_of("import os\nos.system('sleep 0.6')\n");
    cr_assert_eq(strstr(text, "<module> (job.py:2) took "), text, "%s", text);
    assert_says(text, "\nLines");
    assert_says(strstr(text, "\nLines"), "(job.py:2)  os.system('sleep 0.6')\n");
}

Test(findings, a_program_without_debug_information_is_told_so)
{
    project_put("a.c", "#include <unistd.h>\nint main(void) { return usleep(400000) != 0; }\n");
    assert_says(project_run("gcc a.c -o a; $P run -o r ./a 2>&1")->out, "Build with -g");
    assert_omits(project_run("gcc -g a.c -o a; $P run -o g ./a 2>&1")->out, "Build with -g");
    assert_omits(project_run("$P run -o s sleep 0.4 2>&1")->out, "Build with -g");
}

/* The compiler waits for its header, so the time does not depend on the machine. */
Test(findings, a_build_names_its_slowest_unit)
{
    project_put("slow.c", "#include \"late.h\"\n");
    project_put("quick.c", "int quick;\n");
    char *text = project_run("mkfifo late.h; (exec > late.h; sleep 0.6) &"
                             "$P run -o r -- sh -c 'gcc -c quick.c; gcc -c slow.c' 2>&1")
                     ->out;
    assert_says(text, "Findings\n  * Compiling slow.c held up the build");
}

Test(findings, a_loop_that_only_idles_is_told_from_time_that_is_spread_out)
{
    assert_says(summary_of("import asyncio\nasyncio.run(asyncio.sleep(2))\n"),
                "Its loop had nothing to run");
}

Test(findings, a_forked_child_is_not_the_largest_by_what_it_inherited)
{
    project_put("a.c", "#include <stdlib.h>\n#include <sys/wait.h>\n#include <unistd.h>\n"
                       "void *volatile held;\n"
                       "int main(int count, char **words) {\n"
                       "    held = malloc(40 << 20);\n"
                       "    if (fork() == 0) held = malloc(atoi(words[1]) << 20);\n"
                       "    wait(NULL);\n"
                       "}\n");
    char *text = project_run("gcc -g a.c -o a; $P run -o small ./a 8 2>&1")->out;
    assert_says(text, "main (a.c:6) held 100%");
    text = project_run("$P run -o large ./a 80 2>&1")->out;
    assert_says(text, "main (a.c:7) held 67%");
    assert_says(text, "40.0 MiB came from its parent");
}
