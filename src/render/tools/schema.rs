//! A request type's OpenAPI schema, cut down to what model APIs accept: no references, no
//! combinators and no length keywords.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use utoipa::ToSchema;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// OpenAI: closed objects with every property required, and the optional ones nullable.
    Strict,
    /// Other model APIs: objects allow extra properties, and no type is nullable.
    Plain,
}

/// The schema of `T` as a tool's arguments. `hidden` properties are removed from the top level, and `always_required`
/// properties are required at any depth.
pub fn arguments_of<T: ToSchema>(strictness: Strictness, hidden: &[&str], always_required: &[&str]) -> Value {
    let mut named = Vec::new();
    T::schemas(&mut named);
    let named =
        named.into_iter().map(|(name, schema)| (format!("#/components/schemas/{name}"), json!(schema))).collect();
    let mut root = json!(T::schema());
    root["description"] = Value::Null;
    if let Some(properties) = root["properties"].as_object_mut() {
        properties.retain(|name, _| !hidden.contains(&name.as_str()));
    }
    Reducer { named, strictness, always_required }.reduce(&root)
}

struct Reducer<'a> {
    named: HashMap<String, Value>,
    strictness: Strictness,
    always_required: &'a [&'a str],
}

/// The schema's type, ignoring "null" in a list such as `["string", "null"]`.
fn type_of(schema: &Value) -> &Value {
    schema["type"].as_array().and_then(|types| types.iter().find(|name| *name != "null")).unwrap_or(&schema["type"])
}

impl Reducer<'_> {
    fn reduce(&self, schema: &Value) -> Value {
        let not_null =
            schema["oneOf"].as_array().and_then(|options| options.iter().find(|option| option["type"] != "null"));
        let mut reduced = match not_null.or_else(|| self.named.get(schema["$ref"].as_str()?)) {
            Some(inner) => self.reduce(inner),
            None => self.reduce_plain(schema),
        };
        if schema["description"].is_string() {
            reduced["description"] = schema["description"].clone();
        }
        reduced
    }

    fn reduce_plain(&self, schema: &Value) -> Value {
        let mut reduced = json!({"type": type_of(schema)});
        for keyword in ["enum", "minimum", "maximum"].into_iter().filter(|keyword| !schema[keyword].is_null()) {
            reduced[keyword] = schema[keyword].clone();
        }
        if let Some(pattern) = schema["pattern"].as_str() {
            // Extend a prefix pattern to match the whole value. Constrained decoders either refuse a pattern that is
            // only a prefix, or generate nothing after the prefix.
            reduced["pattern"] = if pattern.ends_with('$') { pattern.into() } else { format!("{pattern}.+$").into() };
        }
        if schema["format"] == "date-time" {
            reduced["format"] = "date-time".into();
        }
        if reduced["type"] == "array" {
            reduced["items"] = self.reduce(&schema["items"]);
        }
        if let Some(properties) = schema["properties"].as_object() {
            self.add_properties(&mut reduced, properties, &schema["required"]);
        }
        reduced
    }

    fn add_properties(&self, object: &mut Value, properties: &Map<String, Value>, required: &Value) {
        let is_strict = self.strictness == Strictness::Strict;
        let mut listed = Vec::new();
        object["properties"] = json!({});
        for (name, property) in properties {
            let is_required = self.always_required.contains(&name.as_str())
                || required.as_array().is_some_and(|names| names.contains(&json!(name)));
            let mut property = self.reduce(property);
            if is_strict && !is_required {
                property["type"] = json!([property["type"], "null"]);
                if let Some(Value::Array(choices)) = property.get_mut("enum") {
                    choices.push(Value::Null);
                }
            }
            object["properties"][name] = property;
            listed.extend((is_strict || is_required).then_some(name));
        }
        if !listed.is_empty() {
            object["required"] = json!(listed);
        }
        if is_strict {
            object["additionalProperties"] = false.into();
        }
    }
}
