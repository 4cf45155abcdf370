"""Usage: web_server.py SECONDS. A JSON service on loopback, with a slow leak. Prints its port."""

import json
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LEAKED_BYTES = 600
audit_trail = []


def audit(path):
    audit_trail.append(path.encode().ljust(LEAKED_BYTES))


def render(count):
    return json.dumps([{"id": n, "name": f"item {n}" * 8} for n in range(count)]).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        audit(self.path)
        body = render(int(self.path[1:]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


signal.alarm(int(sys.argv[1]))
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
