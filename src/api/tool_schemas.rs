//! The shapes of `render::tools`, for the OpenAPI document.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

/// A desk as a tool, in one of the dialects.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum Tool {
    Openai(OpenaiTool),
    OpenaiChat(OpenaiChatTool),
    Anthropic(AnthropicTool),
    Gemini(GeminiTool),
}

/// The JSON Schema of a tool's arguments.
#[derive(Serialize, ToSchema)]
#[schema(value_type = Object)]
pub struct ToolParameters(Value);

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[expect(dead_code, reason = "only its schema is used")]
pub enum ToolType {
    Function,
}

/// The dialect `openai`, for the Responses API.
#[derive(Serialize, ToSchema)]
pub struct OpenaiTool {
    r#type: ToolType,
    name: String,
    description: String,
    strict: bool,
    parameters: ToolParameters,
}

/// The dialect `openai-chat`.
#[derive(Serialize, ToSchema)]
pub struct OpenaiChatTool {
    r#type: ToolType,
    function: OpenaiChatFunction,
}

#[derive(Serialize, ToSchema)]
pub struct OpenaiChatFunction {
    name: String,
    description: String,
    strict: bool,
    parameters: ToolParameters,
}

/// The dialect `anthropic`.
#[derive(Serialize, ToSchema)]
pub struct AnthropicTool {
    name: String,
    description: String,
    input_schema: ToolParameters,
}

/// The dialect `gemini`.
#[derive(Serialize, ToSchema)]
// It allows no other fields, or an `OpenaiTool` would match this schema too.
#[serde(deny_unknown_fields)]
pub struct GeminiTool {
    name: String,
    description: String,
    parameters: ToolParameters,
}
