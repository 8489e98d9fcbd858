"""A loopback service that keeps records in memory: service.py [PORT [FILE]].

GET /records lists them. GET, PUT and DELETE /records/NAME act on one. Once it
listens, the service writes its URL to FILE as JSON.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

records: "dict[str, dict[str, str]]" = {}


class Handler(BaseHTTPRequestHandler):
    def receive(self) -> "tuple[str, bytes]":
        """Returns the record's name and the request's body."""
        return self.path[len("/records/") :], self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, found: object) -> None:
        self.send_response(404 if found is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(found, sort_keys=True).encode())

    def do_GET(self) -> None:
        name, _ = self.receive()
        self.answer(records.get(name) if name else records)

    def do_PUT(self) -> None:
        name, body = self.receive()
        records[name] = {**json.loads(body), "name": name}
        self.answer(records[name])

    def do_DELETE(self) -> None:
        name, _ = self.receive()
        self.answer(records.pop(name, None))


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8053), Handler)
url = f"http://127.0.0.1:{server.server_port}"
print("serving at", url, flush=True)
if len(sys.argv) > 2:
    draft = Path(sys.argv[2] + ".new")
    draft.write_text(json.dumps(url))
    draft.rename(sys.argv[2])
server.serve_forever()
