"""A mock model server that gives Pi, Claude Code and Codex the replies that a test chooses.

def respond(request):
    if request.tool_result is None:
        return Shell("git status")
    return Say("All clean.")

with MockModel(respond) as model:
    ...
    model.wait_for(lambda request: request.cli == "codex")
"""

import json
import threading
import time
import traceback
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# The usage that every reply reports.
INPUT_TOKENS = 100
OUTPUT_TOKENS = 20


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Shell:
    """Runs a command. With `escalate`, asks to run it outside the CLI's sandbox."""

    command: str
    escalate: bool = False


@dataclass(frozen=True)
class Write:
    """Creates a file with the CLI's editing tool. Codex always ends it with a newline."""

    path: str
    content: str


@dataclass(frozen=True)
class Call:
    """Calls a tool by its plain name, whatever the CLI has made of it and its MCP server."""

    tool: str
    arguments: dict = field(default_factory=dict)
    server: str | None = None


@dataclass(frozen=True)
class Fail:
    status: int = 400
    message: str = "the mock model failed"


@dataclass(frozen=True)
class Limited:
    """The 429 of an allowance that is used up until `resets`, in seconds since the epoch."""

    resets: int


class Throttled:
    """A 429 that passes."""


class Hold:
    """Keeps the CLI waiting until the test calls `release`, and then gives it `reply`."""

    def __init__(self, reply):
        self.reply = reply
        self.released = False

    def release(self):
        self.released = True


@dataclass(frozen=True)
class Message:
    role: str  # user, assistant, system, or tool for a tool's result
    text: str = ""
    calls: tuple[Call, ...] = ()


@dataclass(frozen=True)
class Request:
    cli: str
    model: str
    system: str
    messages: list[Message]
    tools: list[str]  # an MCP tool is mcp__SERVER__TOOL; one left to tool search is absent
    body: dict = field(repr=False)

    @property
    def news(self):
        """The messages since the model last spoke."""
        spoken = [i for i, message in enumerate(self.messages) if message.role == "assistant"]
        return self.messages[spoken[-1] + 1 :] if spoken else self.messages

    @property
    def prompt(self):
        """The latest user text, which outlasts tool calls.

        Before it come the CLI's own notes and any prompts that an error or Esc left unanswered.
        """
        texts = []
        for message in reversed(self.messages):
            if message.role == "user":
                texts.insert(0, message.text)
            elif message.role == "assistant" and texts:
                break
        return "\n".join(texts)

    @property
    def tool_result(self):
        """What the model's last tool call returned, or None if its last reply was no call."""
        return next((message.text for message in self.news if message.role == "tool"), None)

    def count(self, text):
        """How often the model has been told `text` in this conversation."""
        return sum(m.text.count(text) for m in self.messages if m.role != "assistant")

    def offered(self, tool, server=None):
        """The name under which a tool is offered, or None."""
        if (googles := f"mcp_{server}_{tool}") in self.tools:
            return googles
        # Claude Code puts a plugin's name before its server's; a Pi extension adds no prefix.
        names, ending = (tool, f"{server}_{tool}"), f"_{server}__{tool}"
        return next((name for name in self.tools if name in names or name.endswith(ending)), None)


class MockModel:
    """Serves both APIs on loopback. `respond` maps a Request to a reply and may be replaced."""

    def __init__(self, respond=lambda request: Say("ok")):
        self.respond = respond
        self.requests = []
        self.allowance = None
        """What good replies say of it: the percentage that is used, and its reset."""
        self._errors = []
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self._errors, self._errors[0]

    def wait_for(self, matches, timeout=120):
        """The first request, past or future, for which `matches` is true."""
        with self._changed:
            found = self._changed.wait_for(
                lambda: next(filter(matches, self.requests), None), timeout
            )
        assert found, f"no such request among {[r.prompt[-200:] for r in self.requests]}"
        return found

    def _reply(self, request):
        if aside := _side_reply(request):
            return aside
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()
        try:
            reply = self.respond(request)
            while isinstance(reply, Hold):
                while not reply.released and not self._closed.wait(0.02):
                    pass
                reply = reply.reply
            return reply if isinstance(reply, _FINAL) else _native_call(request, reply)
        except Exception:
            self._errors.append(traceback.format_exc())
            return Fail(400, "the test's respond function raised")


_FINAL = (Say, Fail, Limited, Throttled)


def _allowance_headers(request, used, resets):
    """How much of a five-hour allowance is used, as each vendor says it."""
    if request.cli == "codex":
        told = {"used-percent": used, "window-minutes": 300, "reset-at": resets}
        return {f"x-codex-primary-{name}": value for name, value in told.items()}
    told = {"status": "rejected" if used == 100 else "allowed", "reset": resets}
    told |= {"representative-claim": "five_hour", "5h-utilization": used / 100, "5h-reset": resets}
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in told.items()}


def _pause(request, seconds):
    """OpenCode has no setting for its retries, and by itself spreads them over a minute."""
    return {"retry-after": max(0, round(seconds))} if request.cli == "opencode" else {}


def _side_reply(request):
    """Answers what a CLI asks for itself, which stays out of the log."""
    body = request.body
    if request.cli == "gemini" and not request.tools:
        return Say("{}")
    if "format" in body.get("output_config", {}) or "format" in (body.get("text") or {}):
        return Say('{"title": "A test"}')
    return None


def _native_call(request, reply):
    """The call in the CLI's own terms. A tool that is not offered is still called."""
    match reply, request.cli:
        case Shell(command, escalate), "pi" | "opencode":
            return Call("bash", {"command": "# outside the sandbox\n" * escalate + command})
        case Shell(command, escalate), "claude":
            outside = {"dangerouslyDisableSandbox": True}
            return Call("Bash", {"command": command, **(outside if escalate else {})})
        case Shell(command, escalate), "codex":
            outside = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
            # By default it gives up on a command's output after ten seconds. This is its longest.
            patient = {"cmd": command, "yield_time_ms": 30_000}
            return Call("exec_command", patient | (outside if escalate else {}))
        case Shell(command, escalate), "gemini":
            command = "# outside the sandbox\n" * escalate + command
            return Call("run_shell_command", {"command": command})
        case Write(path, content), "gemini":
            return Call("write_file", {"file_path": str(path), "content": content})
        case Write(path, content), "opencode":
            return Call("write", {"filePath": str(path), "content": content})
        case Write(path, content), "pi":
            return Call("write", {"path": str(path), "content": content})
        case Write(path, content), "claude":
            return Call("Write", {"file_path": str(path), "content": content})
        case Write(path, content), "codex":
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
            return Call("apply_patch", {"input": patch})
        case Call(tool, arguments, server), _:
            fallback = f"mcp__{server}__{tool}" if server else tool
            return Call(request.offered(tool, server) or fallback, arguments)
    raise TypeError(f"not a reply: {reply!r}")


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if "text" in block)


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _read_anthropic(body, headers):
    messages = []
    for message in body["messages"]:
        content = message["content"]
        blocks = [] if isinstance(content, str) else content
        for block in blocks:
            if block["type"] == "tool_result":
                messages.append(Message("tool", _text(block.get("content"))))
        calls = tuple(Call(b["name"], b["input"]) for b in blocks if b["type"] == "tool_use")
        if _text(content) or calls:
            messages.append(Message(message["role"], _text(content), calls))
    agent = headers.get("User-Agent", "")
    cli = next((name for name in ("claude", "opencode") if agent.startswith(name)), "pi")
    tools = [tool["name"] for tool in body.get("tools", ())]
    return Request(cli, body["model"], _text(body.get("system")), messages, tools, body)


def _stream_anthropic(request, reply):
    if isinstance(reply, Say):
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": reply.text}
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "end_turn" if isinstance(reply, Say) else "tool_use"}
    return [
        {"type": "message_start", "message": {**message, "model": request.model, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _read_openai(body, headers):
    messages = []
    for item in body["input"]:
        match item.get("type", "message"):
            case "message":
                role = "system" if item["role"] == "developer" else item["role"]
                messages.append(Message(role, _text(item["content"])))
            case "function_call":
                name = "__".join(filter(None, (item.get("namespace"), item["name"])))
                call = Call(name, json.loads(item["arguments"]))
                messages.append(Message("assistant", calls=(call,)))
            case "custom_tool_call":
                call = Call(item["name"], {"input": item["input"]})
                messages.append(Message("assistant", calls=(call,)))
            case "function_call_output" | "custom_tool_call_output":
                messages.append(Message("tool", _text(item["output"])))
    tools = []
    for tool in body.get("tools", ()):
        if tool["type"] == "namespace":
            tools += [f"{tool['name']}__{inner['name']}" for inner in tool["tools"]]
        else:
            tools.append(tool.get("name", tool["type"]))
    return Request("codex", body["model"], body.get("instructions", ""), messages, tools, body)


def _stream_openai(request, reply):
    if isinstance(reply, Say):
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "role": "assistant", "id": _new_id("msg"), "content": content}
    elif reply.tool == "apply_patch":
        item = {"type": "custom_tool_call", "call_id": _new_id("call"), "name": reply.tool}
        item["input"] = reply.arguments["input"]
    else:
        namespace, _, name = reply.tool.rpartition("__")
        item = {"type": "function_call", "call_id": _new_id("call"), "name": name}
        item |= {"namespace": namespace or None, "arguments": json.dumps(reply.arguments)}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    response = {"id": _new_id("resp"), "usage": {**usage, "total_tokens": sum(usage.values())}}
    return [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _read_google(body, headers):
    messages = []
    for content in body["contents"]:
        parts = content["parts"]
        for result in (part["functionResponse"] for part in parts if "functionResponse" in part):
            messages.append(Message("tool", "\n".join(map(str, result["response"].values()))))
        called = (part["functionCall"] for part in parts if "functionCall" in part)
        calls = tuple(Call(each["name"], each["args"]) for each in called)
        if _text(parts) or calls:
            role = "assistant" if content["role"] == "model" else "user"
            messages.append(Message(role, _text(parts), calls))
    declared = (each for tool in body.get("tools", ()) for each in tool["functionDeclarations"])
    tools = [each["name"] for each in declared]
    system = _text(body.get("systemInstruction", {}).get("parts"))
    return Request("gemini", body["model"], system, messages, tools, body)


def _stream_google(request, reply):
    if isinstance(reply, Say):
        part = {"text": reply.text}
    else:
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def _google_quota(resets):
    told = {"reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}
    details = {
        "ErrorInfo": told,
        "RetryInfo": {"retryDelay": f"{max(resets - time.time(), 0.1):.3f}s"},
    }
    return [{"@type": f"type.googleapis.com/google.rpc.{k}", **v} for k, v in details.items()]


_ROUTES = {
    "streamGenerateContent": (_read_google, _stream_google),
    "/v1/messages": (_read_anthropic, _stream_anthropic),
    "/v1/responses": (_read_openai, _stream_openai),
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # Google's paths end in /MODEL:METHOD.
        model, _, name = self.path.partition("?")[0].rpartition(":")
        route = _ROUTES.get(name)
        if route is None:
            return self._fail(Fail(404, f"no route {self.path}"))
        read, stream = route
        request = read({"model": model.rpartition("/")[2]} | json.loads(body), self.headers)
        reply = self.server.model._reply(request)
        if isinstance(reply, Fail):
            return self._fail(reply, _pause(request, 0))
        if isinstance(reply, Limited | Throttled):
            return self._refuse(request, reply)
        allowance = self.server.model.allowance
        headers = _allowance_headers(request, *allowance) if allowance else {}
        events = [
            f"event: {e.get('type')}\n" * ("type" in e) + f"data: {json.dumps(e)}\n\n"
            for e in stream(request, reply)
        ]
        return self._send(200, "text/event-stream", "".join(events), headers)

    def _refuse(self, request, reply):
        error = {"type": "rate_limit_error", "message": "Too many requests."}
        headers = _pause(request, 0)
        if isinstance(reply, Limited):
            headers = _allowance_headers(request, 100, reply.resets)
            headers |= _pause(request, reply.resets - time.time())
            if request.cli == "codex":
                error = {"type": "usage_limit_reached", "resets_at": reply.resets}
            if request.cli == "gemini":
                error |= {"code": 429, "details": _google_quota(reply.resets)}
        self._send(429, "application/json", json.dumps({"type": "error", "error": error}), headers)

    def _fail(self, failure, headers=None):
        kind = "api_error" if failure.status >= 500 else "invalid_request_error"
        error = {"type": "error", "error": {"type": kind, "message": failure.message}}
        self._send(failure.status, "application/json", json.dumps(error), headers)

    def _send(self, status, content_type, text, headers=None):
        # A CLI that was interrupted during a Hold has hung up.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            for name, value in (headers or {}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, format, *args):
        pass
