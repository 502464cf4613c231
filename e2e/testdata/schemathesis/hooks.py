"""Supplies the valid values that no schema can describe."""

import hashlib
import json
import os

import schemathesis

# A real token of each issuer, by the issuer's name.
TOKENS = json.loads(os.environ["TOKENS"])


@schemathesis.hook
def before_call(context, case, kwargs):
    if not case.meta.generation.mode.is_positive or not isinstance(case.body, dict):
        return
    body = dict(case.body)
    if case.path in ("/v1/revocations", "/v1/registrations") and "token" in body:
        body["token"] = TOKENS[body.get("issuer") or "local"]
    if "except_session_id" in body:
        # A session's id starts with a hash of its subject.
        tag = hashlib.sha256(body["subject"].encode()).hexdigest()[:24]
        body["except_session_id"] = tag + body["except_session_id"].strip()[24:]
    if case.path == "/v1/clients":
        # Schemathesis would take "a%20b" for encoded already, and go on to ask for "a b".
        body["client_id"] = body["client_id"].replace("%", "_")
    case.body = body
