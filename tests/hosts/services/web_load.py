"""Starts web_server.py and sends it requests, for the soak test and the benchmarks."""

import http.client
import re
import subprocess
import sys
import time
from pathlib import Path

SERVER = Path(__file__).with_name("web_server.py")
REQUESTS_PER_CONNECTION = 5


class Service:
    """Ends when it is closed, and in any case a minute after `seconds`."""

    def __init__(self, seconds, env):
        command = [sys.executable, SERVER, str(int(seconds) + 60)]
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        port = int(self.process.stdout.readline())
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        self.latencies = []

    def request(self):
        """The sizes cycle, and each new connection gets a new thread in the server."""
        count = len(self.latencies)
        if count % REQUESTS_PER_CONNECTION == 0:
            self.connection.close()
        started = time.perf_counter()
        self.connection.request("GET", f"/{20 + count * 37 % 200}")
        self.connection.getresponse().read()
        self.latencies.append(time.perf_counter() - started)

    def resident_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024

    def close(self):
        self.connection.close()
        self.process.kill()
        self.process.communicate()
