"""What the tests' own servers on loopback have in common."""

import http.server
import ssl
import threading


class InBackground:
    """Makes a socketserver a context manager that serves on a thread of its own."""

    request_queue_size = 128

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class HttpsServer(InBackground, http.server.ThreadingHTTPServer):
    """Serves with the control plane's certificate. `trust` is for clients that accept the same."""

    def __init__(self, cluster, handler):
        super().__init__(("127.0.0.1", 0), handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.cert, cluster.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.trust = ssl.create_default_context(cafile=cluster.cert)
        self.url = f"https://127.0.0.1:{self.server_port}"
