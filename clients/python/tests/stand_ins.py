"""A scripted model, Anthropic's and OpenAI's APIs on loopback, and a relay that can make handoffd fail."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx2
from pydantic import BaseModel

GOOD = {
    "packet": {
        "finish_line": "Refund posted or written refusal sent.",
        "evidence_ids": ["INV-441"],
        "next_action": "Approve the 740 refund or send the drafted refusal.",
        "limits": {"grants_refused": ["refund above 200"]},
    }
}
BAD = {"packet": GOOD["packet"] | {"next_action": "Please look into this"}}

REPLY = "Your order ships today."
PARTIAL_REPLY = "We will refund you if"
ANSWER = {"reply": REPLY, "internal_note": "Suspected fraud."}
ANSWER_JSON = json.dumps(ANSWER)


class Answer(BaseModel):
    reply: str
    internal_note: str


def get_reply(answer):
    return answer.reply


class CrashError(Exception):
    pass


def crash():
    raise CrashError("CrashError")


class Call(NamedTuple):
    name: str = "transfer_to_refund_exceptions"
    arguments: dict | str = GOOD


class Script:
    """A turn is text, a call, or a list of them. A function among the turns happens while the model thinks."""

    def __init__(self, *turns):
        self.turns = list(turns)
        self.seen = []

    def next(self, conversation):
        """The turn's parts, each with an id."""
        self.seen.append(str(conversation))
        while callable(turn := self.turns.pop(0)):
            turn()
        parts = turn if isinstance(turn, list) else [turn]
        return [(f"part_{len(self.seen)}_{place}", part) for place, part in enumerate(parts)]


class Loopback(ThreadingHTTPServer):
    """Answers with `self.respond(request, body)`: a status and JSON bytes, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            answer = self.server.respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if answer:
                status, body = answer
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def do_GET(self):
            self.do_POST()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.socket.close()


class Relay(Loopback):
    def __init__(self, target):
        self.http = httpx2.Client(base_url=target)
        self.posts = []
        self.answers_to_lose = 0
        self.overloaded = False
        super().__init__()

    def respond(self, request, body):
        if self.overloaded:
            return 503, b'{"code": "unavailable", "status": 503, "retryable": true, "detail": "Overloaded."}'
        answer = self.http.request(request.command, request.path, headers=request.headers.items(), content=body)
        if request.command == "POST":
            self.posts.append((request.path, request.headers, json.loads(body)))
            if self.answers_to_lose:
                self.answers_to_lose -= 1
                return None
        return answer.status_code, answer.content

    def lose_next_answer(self):
        self.answers_to_lose = 1

    def overload(self):
        self.overloaded = True


class ReplyRoute(Loopback):
    def __init__(self, sent):
        self.sent = sent
        super().__init__()

    def respond(self, _, body):
        self.sent.append(json.loads(body)["data"]["body"])
        return 200, b"{}"


class AnthropicApi(Loopback):
    def __init__(self):
        self.script = Script()
        self.requests = []
        self.stop_reason = None
        super().__init__()

    def respond(self, _, body):
        self.requests.append(request := json.loads(body))
        try:
            parts = self.script.next(request["messages"])
        except CrashError:
            return 400, b'{"type": "error", "error": {"type": "invalid_request_error", "message": "CrashError"}}'
        content = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "tool_use", "id": part_id, "name": part.name, "input": part.arguments}
            for part_id, part in parts
        ]
        calls = any(block["type"] == "tool_use" for block in content)
        message = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": self.stop_reason or ("tool_use" if calls else "end_turn"),
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        return 200, json.dumps(message).encode()


class Completion(NamedTuple):
    text: str | None
    finish_reason: str | None = "stop"
    refusal: str | None = None
    call: Call | None = None


class OpenAiApi(Loopback):
    """Serves `completions` in order, over Chat Completions (streamed or not) and the Responses API."""

    def __init__(self):
        self.completions = []
        self.requests = []
        super().__init__()

    def respond(self, request, body):
        self.requests.append(parameters := json.loads(body))
        completion = self.completions.pop(0)
        common = {"id": f"id_{len(self.requests)}", "model": "scripted", "created": 1, "created_at": 1}
        if request.path.endswith("/responses"):
            return 200, json.dumps(common | self.build_response(completion)).encode()
        message = {"role": "assistant", "content": completion.text, "refusal": completion.refusal}
        if completion.call:
            function = {"name": completion.call.name, "arguments": json.dumps(completion.call.arguments)}
            message["tool_calls"] = [{"id": f"call_{len(self.requests)}", "type": "function", "function": function}]
        end = {"index": 0, "finish_reason": completion.finish_reason}
        if not parameters.get("stream"):
            return 200, json.dumps(common | {"choices": [end | {"message": message}]}).encode()
        common["object"] = "chat.completion.chunk"
        chunks = [common | {"choices": [choice]} for choice in ({"index": 0, "delta": message}, end | {"delta": {}})]
        return 200, "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode()

    def build_response(self, completion):
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(completion.finish_reason)
        status = "incomplete" if reason else "completed"
        part = {"type": "output_text", "text": completion.text, "annotations": []}
        if completion.refusal:
            part = {"type": "refusal", "refusal": completion.refusal}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "status": status, "content": [part]}
        details = {"reason": reason} if reason else None
        return {"object": "response", "status": status, "incomplete_details": details, "output": [message]}
