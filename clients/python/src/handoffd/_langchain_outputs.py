"""Records what LangChain's models return during a run, independently of the graph's state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from ._edits import score_edit
from ._reply import REFUSED, TRUNCATED, get_finish_problem, has_string, is_json_requested, parse_json

FINISH_REASON_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "finish_state")
# `status` has other meanings outside the Responses API, so only these values count.
INCOMPLETE_STATUSES = ("incomplete", "failed", "cancelled", "in_progress", "queued")


@dataclass
class ModelOutput:
    """A snapshot, because middleware may mutate the message."""

    message_id: str | None
    text: str
    tool_call_ids: list[str | None]
    json_values: list[Any]
    """The arguments of its tool calls, and the value of `text` if that is JSON."""
    problem: str | None
    """The give-up detail, if the output is truncated, filtered or a refusal."""
    is_json_requested: bool
    structured_response: Any = None

    @classmethod
    def from_message(cls, message: AIMessage, is_json_requested: bool) -> "ModelOutput":
        text = str(message.text)
        return cls(
            message_id=message.id,
            text=text,
            tool_call_ids=[call["id"] for call in message.tool_calls]
            + [call["id"] for call in message.invalid_tool_calls],
            json_values=[parse_json(text), *(call["args"] for call in message.tool_calls)],
            problem=next(filter(None, _list_problems(message)), None),
            is_json_requested=is_json_requested,
        )

    def has_field(self, text: str) -> bool:
        """Whether `text` is a field of this output, which a node may have extracted."""
        return any(has_string(value, text) for value in self.json_values if not isinstance(value, str))


def _list_problems(message: AIMessage) -> Iterator[str | None]:
    metadata = message.additional_kwargs | message.response_metadata
    has_tool_calls = bool(message.tool_calls or message.invalid_tool_calls)
    blocks = [*message.content_blocks, *(block for block in message.content if isinstance(block, dict))]
    if metadata.get("refusal") or any(block.get("type") == "refusal" for block in blocks):
        yield REFUSED
    for key in FINISH_REASON_KEYS:
        yield get_finish_problem(metadata.get(key), has_tool_calls)
    # "other" only says that the integration does not know the provider's reason, which was checked above.
    if (normalized := metadata.get("normalized_finish_reason")) != "other" or not metadata.get("finish_reason"):
        yield get_finish_problem(normalized, has_tool_calls)
    if (
        metadata.get("status") in INCOMPLETE_STATUSES
        or metadata.get("incomplete_details")
        or metadata.get("done") is False  # Ollama
        or metadata.get("amazon-bedrock-guardrailAction") == "INTERVENED"
    ):
        yield TRUNCATED


class OutputRecorder(BaseCallbackHandler):
    """Receives every model call of a graph, including those of subgraphs, tools and middleware."""

    run_inline = True

    def __init__(self, is_resumed: bool) -> None:
        self.outputs: list[ModelOutput] = []
        self.has_agent_model_node = False
        """The model node of a `create_agent` graph has run."""
        self._is_resumed = is_resumed
        self._json_run_ids: set[UUID] = set()

    def on_chain_start(self, *_: Any, metadata: Mapping[str, Any] | None = None, **__: Any) -> None:
        if metadata and metadata.get("ls_integration") == "langchain_create_agent":
            self.has_agent_model_node |= metadata.get("langgraph_node") == "model"

    def on_chat_model_start(self, *_: Any, run_id: UUID, **details: Any) -> None:
        parameters, options = details.get("invocation_params") or {}, details.get("options") or {}
        if is_json_requested(parameters) or options.get("ls_structured_output_format"):
            self._json_run_ids.add(run_id)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        for generations in response.generations:
            for generation in generations:
                message = generation.message if isinstance(generation, ChatGeneration) else None
                if not isinstance(message, AIMessage):
                    message = AIMessage(generation.text, response_metadata=generation.generation_info or {})
                self.outputs.append(ModelOutput.from_message(message, run_id in self._json_run_ids))

    def find_source(self, message: AIMessage) -> ModelOutput | None:
        """The output that `message` is a copy, a field or an edit of, or None if no model wrote it."""
        text, outputs = str(message.text), self.outputs[::-1]
        if message.tool_calls:
            call_ids = {call["id"] for call in message.tool_calls}
            matches = [output for output in outputs if call_ids.intersection(output.tool_call_ids)]
        else:
            matches = [output for output in outputs if output.text == text or output.has_field(text)]
        if matches:
            return max(matches, key=lambda output: output.message_id == message.id)
        originals = [output for output in outputs if message.id and output.message_id == message.id]
        for output in originals:
            if output.text.strip() and output.text in text:  # Extended, for example with a signature.
                return output
        scores = [score_edit(output.text, text) for output in outputs]
        if any(scores):
            return outputs[scores.index(max(scores))]
        return None if originals else self._restore_output(message)

    def _restore_output(self, message: AIMessage) -> ModelOutput | None:
        """A graph that was paused during another run has only its checkpoint as evidence of a model call."""
        has_model_metadata = (
            message.response_metadata or message.usage_metadata or str(message.id).startswith("lc_run-")
        )
        if not (self._is_resumed and has_model_metadata):
            return None
        return ModelOutput.from_message(message, isinstance(parse_json(message.text), dict | list))
