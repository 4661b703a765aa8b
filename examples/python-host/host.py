"""A refund host for Parley, on Python's standard library alone.

    REFUND_SECRET=whsec_... python3 host.py [--port 8080] [--database shop.db]
"""

import argparse
import base64
import hashlib
import hmac
import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What Standard Webhooks recommends, so that a recorded call cannot be sent again later.
TOLERANCE_S = 5 * 60
# More than the arguments and metadata of any action.
MAX_BODY_BYTES = 1024 * 1024

SCHEMA = """
create table if not exists orders (id text primary key, customer text, cents integer);
create table if not exists refunds (order_id text, cents integer, key text);
create table if not exists fences (key text, attempt integer);
insert or ignore into orders values ('A-1001', 'cus_1', 4200), ('A-1002', 'cus_1', 1999), ('B-2001', 'cus_2', 500);
"""


class Failure(Exception):
    """Nothing happened. `outcome` is "refused" or "retryable_failed", and the customer may see the message."""

    def __init__(self, outcome, message):
        super().__init__(message)
        self.outcome = outcome


def refundable(db, call):
    """Gives the order's id and amount, if this customer may have it refunded now."""
    order_id = call["arguments"]["order_id"]
    order = db.execute(
        "select cents from orders where id = ? and customer = ?", (order_id, call["customer"]["id"])
    ).fetchone()
    if not order:
        raise Failure("refused", "There is no such order.")
    if db.execute("select 1 from refunds where order_id = ?", (order_id,)).fetchone():
        raise Failure("refused", "This order has already been refunded.")
    return order_id, order[0]


def dollars(cents):
    return f"${cents // 100}.{cents % 100:02}"


def receipt(order_id, cents):
    return {"message": f"Refunded {dollars(cents)} for order {order_id}.", "data": {"cents": cents}}


def preview(db, call):
    order_id, cents = refundable(db, call)
    return {"prompt": f"Refund {dollars(cents)} for order {order_id}?"}


def execute(db, call):
    key = call["idempotency_key"]
    if db.execute("select 1 from fences where key = ? and attempt >= ?", (key, call["attempt"])).fetchone():
        raise Failure("retryable_failed", "This attempt was given up.")
    # The order may have changed since the preview.
    order_id, cents = refundable(db, call)
    db.execute("insert into refunds values (?, ?, ?)", (order_id, cents, key))
    return receipt(order_id, cents)


def reconcile(db, call):
    key = call["idempotency_key"]
    refund = db.execute("select order_id, cents from refunds where key = ?", (key,)).fetchone()
    if refund:
        return {"outcome": "applied", **receipt(*refund)}
    # The attempt may still be on its way here. Only this fence makes it safe to start another.
    db.execute("insert into fences values (?, ?)", (key, call["attempt"]))
    return {"outcome": "not_applied", "safe_to_retry": True}


HOOKS = {"preview": preview, "execute": execute, "reconcile": reconcile}


def is_signed(key, headers, body):
    timestamp = headers.get("webhook-timestamp", "")
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > TOLERANCE_S:
        return False
    signed = f"{headers.get('webhook-id')}.{timestamp}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, hashlib.sha256))
    # There is one signature for each secret that Parley has, so any may match.
    return any(hmac.compare_digest(expected, given) for given in headers.get("webhook-signature", "").encode().split())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = self.headers.get("content-length", "")
        if not length.isdecimal() or float(length) > MAX_BODY_BYTES:
            return self.reply(400, {"error": "The body must have a content-length of at most 1 MiB."})
        body = self.rfile.read(int(length))
        if not is_signed(self.server.key, self.headers, body):
            return self.reply(401, {"error": "The signature does not match REFUND_SECRET, or is too old."})
        call = json.loads(body)
        if call.get("hook") not in HOOKS:
            return self.reply(404, {"error": "This host serves preview, execute and reconcile."})

        # Any other exception closes the connection, which Parley rightly takes for an unknown outcome.
        try:
            with closing(sqlite3.connect(self.server.database)) as db, db:
                # One writer at a time, so nothing comes between a hook's checks and its write.
                db.execute("begin immediate")
                result = HOOKS[call["hook"]](db, call)
        except Failure as failure:
            return self.reply(409, {"outcome": failure.outcome, "message": str(failure)})
        self.reply(200, result)

    def reply(self, status, result):
        body = json.dumps(result).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def signing_key():
    secret = os.environ.get("REFUND_SECRET", "").strip()
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = None
    return key or sys.exit("Set REFUND_SECRET to the secret that Parley has: whsec_, then base64.")


def main():
    parser = argparse.ArgumentParser(description="A refund host for Parley.")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--database", default="shop.db")
    options = parser.parse_args()
    key = signing_key()
    with closing(sqlite3.connect(options.database)) as db:
        db.executescript(SCHEMA)
    with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server:
        server.key, server.database = key, options.database
        print(f"The refund host is ready at http://127.0.0.1:{server.server_port}", flush=True)
        try:
            server.serve_forever()
        except KeyboardInterrupt:
            pass


if __name__ == "__main__":
    main()
