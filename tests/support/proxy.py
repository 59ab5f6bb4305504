"""A reverse proxy on loopback that puts a service under a path prefix, unknown to the service."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def proxied(port, prefix="/behind/a/proxy"):
    """Gives the address, with a closing slash, at which the service on `port` can be reached."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection("127.0.0.1", port)) as service:
                service.request(self.command, self.path.removeprefix(prefix), body, dict(self.headers))
                reply = service.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    self.send_header(name, value)
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = do_PUT = do_DELETE = forward  # noqa: N815

    class Proxy(ThreadingHTTPServer):
        request_queue_size = 64  # a browser opens more connections at once than the default holds

    with Proxy(("127.0.0.1", 0), Forwarder) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        finally:
            server.shutdown()
