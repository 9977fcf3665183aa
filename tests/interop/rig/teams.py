"""Microsoft's side of a bot, and a model server that follows a script. Tokens are PyJWT's, in RS256."""

import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from .headgate import Json
from .local import LOOPBACK, wait_for

TENANT, APP_ID = str(uuid.uuid4()), str(uuid.uuid4())
SECRET = "Xy8Q~interop.secret"
ISSUER = "https://api.botframework.com"
_BOT_TOKEN = "token-of-the-bot"


class Cloud:
    def __init__(self) -> None:
        self.url = ""
        #: What the bot has posted, by conversation and id, as last edited.
        self.messages: dict[tuple[str, str], Json] = {}
        #: The model's next messages, and the requests that reached it.
        self.script: list[Json] = []
        self.model_requests: list[Json] = []
        self._keys = {channel: rsa.generate_private_key(65537, 2048) for channel in ("msteams", "skype")}

    @property
    def service_url(self) -> str:
        return f"{self.url}/amer/{TENANT}/"

    @property
    def settings(self) -> str:
        return f"""
[teams]
name = "Headgate"
organisation = "Green Valley"
tenant = "{TENANT}"
app_id = "{APP_ID}"
secret = "{SECRET}"
openid_url = "{self.url}/openid"
login_url = "{self.url}/login"
"""

    def token(self, key: str = "msteams", **changes: object) -> str:
        now = int(time.time())
        claims = {"iss": ISSUER, "aud": APP_ID, "serviceurl": self.service_url, "nbf": now, "exp": now + 3600}
        return jwt.encode(claims | changes, self._keys[key], "RS256", {"kid": key})

    def activity(self, sender: str, chat: str, tenant: str = TENANT, **fields: object) -> Json:
        return {
            "type": "message",
            "id": str(uuid.uuid4()),
            "channelId": "msteams",
            "serviceUrl": self.service_url,
            "from": {
                "id": f"29:{sender}",
                "name": sender,
                "aadObjectId": str(uuid.uuid5(uuid.NAMESPACE_DNS, sender)),
            },
            "recipient": {"id": f"28:{APP_ID}"},
            "conversation": {"id": chat, "conversationType": "personal", "tenantId": tenant},
            "channelData": {"tenant": {"id": tenant}},
            "locale": "en-US",
            **fields,
        }

    def shown(self, chat: str, words: str) -> tuple[str, Json]:
        """Waits for a message there with these words, and gives its id too."""

        def look() -> tuple[str, Json] | None:
            there = ((id, sent) for (where, id), sent in self.messages.copy().items() if where == chat)
            return next(((id, sent) for id, sent in there if words in json.dumps(sent)), None)

        return wait_for(f"{words!r} in {chat}", look)

    def answer(self, method: str, path: str, authorization: str | None, body: bytes) -> Json | None:
        """None is a refusal."""
        match method, [unquote(part) for part in path.split("/")[1:]]:
            case "GET", ["openid"]:
                return {"issuer": ISSUER, "jwks_uri": f"{self.url}/keys"}
            case "GET", ["keys"]:
                return {"keys": [self._published(channel) for channel in self._keys]}
            case "POST", ["login", tenant, "oauth2", "v2.0", "token"] if tenant == TENANT:
                expected = {
                    "grant_type": ["client_credentials"],
                    "client_id": [APP_ID],
                    "client_secret": [SECRET],
                    "scope": [f"{ISSUER}/.default"],
                }
                granted = {"token_type": "Bearer", "access_token": _BOT_TOKEN, "expires_in": 3599}
                return granted if parse_qs(body.decode()) == expected else None
            case _, ["amer", _, "v3", "conversations", chat, "activities", *edited]:
                if authorization != f"Bearer {_BOT_TOKEN}" or (method == "PUT") != bool(edited):
                    return None
                id = edited[0] if edited else f"1:{uuid.uuid4()}"
                self.messages[chat, id] = json.loads(body)
                return {"id": id}
            case "POST", ["v1", "chat", "completions"]:
                self.model_requests.append(json.loads(body))
                message = {"role": "assistant", **self.script.pop(0)}
                ending = "tool_calls" if "tool_calls" in message else "stop"
                usage = {"prompt_tokens": 700, "completion_tokens": 20}
                return {
                    "choices": [{"index": 0, "message": message, "finish_reason": ending}],
                    "usage": usage,
                }
        return None

    def _published(self, channel: str) -> Json:
        key: Json = jwt.algorithms.RSAAlgorithm.to_jwk(self._keys[channel].public_key(), as_dict=True)
        return key | {"kid": channel, "use": "sig", "endorsements": [channel]}


def calling(tool: str, arguments: Json) -> Json:
    """A step of the model's script."""
    call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return {"content": None, "tool_calls": [call]}


@contextmanager
def running_cloud() -> Iterator[Cloud]:
    cloud = Cloud()

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = cloud.answer(self.command, self.path, self.headers["Authorization"], body)
            self.send_response(401 if answer is None else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer or {}).encode())

        do_GET = do_POST = do_PUT = respond

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        cloud.url = f"http://{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield cloud
        server.shutdown()
