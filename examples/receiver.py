"""A webhook receiver that hides and restores posts. Run it with the desk's TONEDOWN_WEBHOOK_SECRET, and a port."""

import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["TONEDOWN_WEBHOOK_SECRET"])
hidden = set()  # on your site, a column of the posts' table


def apply(outcome):
    """Setting a state twice does no harm, and an outcome may come twice."""
    if outcome.get("deleted"):
        hidden.add(outcome["id"])  # or delete your own copy
        return "deleted"
    if outcome["decision"] == "flag":  # add "review" to hide posts while they wait
        hidden.add(outcome["id"])
        return "hidden"
    hidden.discard(outcome["id"])
    return "shown"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            outcome = webhook.verify(self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
        except WebhookVerificationError:
            self.send_response_only(401)
        else:
            sys.stdout.write(f"{apply(outcome)} {outcome['id']!r}\n")
            sys.stdout.flush()
            self.send_response_only(204)  # only once the change is stored
        self.end_headers()


ThreadingHTTPServer.request_queue_size = 32
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
