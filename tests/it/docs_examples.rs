//! Plays the examples of `/docs` from the top of the page down, with what Swagger UI fills in.

use std::collections::HashMap;

use handoffd::store::WallClock;
use serde_json::Value;

use crate::support::{Answer, Client, Database, serve};

struct Install {
    _database: Database,
    keys: [(&'static str, Client); 3],
}

impl Install {
    async fn empty() -> Self {
        let database = Database::create().await;
        let admin = serve(&database, &WallClock::default(), |config| {
            config.allow_targets = Some("127.0.0.1".into());
        })
        .await;
        let agent = admin.new_key("agent", "agent", &[]).await;
        let helpdesk = admin.new_key("helpdesk", "helpdesk", &[]).await;
        Self { _database: database, keys: [("admin", admin), ("agent", agent), ("helpdesk", helpdesk)] }
    }

    fn admin(&self) -> &Client {
        &self.keys[0].1
    }

    fn caller_for(&self, tag: &Value) -> Client {
        let advice = tag["description"].as_str().unwrap();
        if advice.contains("need no key") {
            return Client::new(&self.admin().base, "none");
        }
        let named = self.keys.iter().find(|(role, _)| advice.contains(&format!("Try these with the {role} key")));
        named.unwrap_or_else(|| panic!("{tag} names no key")).1.clone()
    }
}

async fn receiver() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(async || "")).await });
    url
}

/// The value that Swagger UI shows for a parameter or a body.
fn prefilled<'a>(spec: &'a Value, field: &'a Value) -> Option<&'a Value> {
    let schema = &field["schema"];
    let schema = schema["$ref"].as_str().map_or(schema, |reference| spec.pointer(&reference[1..]).unwrap());
    field.get("example").or(schema.get("example")).or(schema.get("default"))
}

/// A group's path, method and operation, in the page's order.
fn group<'a>(spec: &'a Value, tag: &Value) -> Vec<(&'a String, &'a String, &'a Value)> {
    let paths = spec["paths"].as_object().unwrap().iter();
    let all = paths.flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |(verb, it)| (path, verb, it)));
    all.filter(|(.., operation)| operation["tags"][0] == tag["name"]).collect()
}

async fn play(install: &Install) {
    let spec: Value = yaml_serde::from_str(&install.admin().get("/openapi.yaml").await.text).unwrap();
    let (mut made, mut played) = (HashMap::<String, Value>::new(), 0);
    for tag in spec["tags"].as_array().unwrap() {
        let caller = install.caller_for(tag);
        for (route, method, operation) in group(&spec, tag) {
            // These need a helpdesk.
            if route.starts_with("/v1/connectors/") || operation["operationId"] == "connect" {
                assert!(operation.to_string().contains("Fill in"), "{method} {route} does not say what to fill in");
                continue;
            }
            let (mut path, mut query) = (route.clone(), Vec::new());
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let name = parameter["name"].as_str().unwrap();
                let source = parameter["description"].as_str().and_then(|it| it.strip_prefix("Fill in the `id` that "));
                let value = match source {
                    Some(source) => Some(&made[source.split('`').nth(1).unwrap()]["id"]),
                    None => prefilled(&spec, parameter),
                };
                let Some(value) = value else { continue };
                let value = value.as_str().map_or_else(|| value.to_string(), String::from);
                match parameter["in"].as_str().unwrap() {
                    "path" => path = path.replace(&format!("{{{name}}}"), &value),
                    "query" => query.push((name, value)),
                    place => panic!("{route} has an example in a {place}"),
                }
            }
            assert!(!path.contains('{'), "{method} {route} has no example for its path");
            let method = method.to_uppercase();
            let mut request = caller.request(method.parse().unwrap(), &path).query(&query);
            if let Some(content) = operation.pointer("/requestBody/content/application~1json") {
                let mut body = prefilled(&spec, content).unwrap_or_else(|| panic!("{route} has no example")).clone();
                if operation["description"].as_str().is_some_and(|text| text.contains("Fill in `url`")) {
                    body["url"] = receiver().await.into();
                }
                request = request.json(&body);
            }
            let answer = Answer::of(request).await;
            let documented = operation["responses"].get(answer.status.to_string()).is_some();
            assert!(answer.status < 300 && documented, "{method} {path}: {} {}", answer.status, answer.text);
            made.insert(format!("{method} {route}"), answer.json);
            played += 1;
        }
    }
    assert!(played > 40, "only {played} were played");
}

#[tokio::test]
async fn they_work_on_an_empty_install() {
    play(&Install::empty().await).await;
}

#[tokio::test]
async fn they_work_after_the_lines_of_the_readme() {
    let install = Install::empty().await;
    let home = tempfile::tempdir().unwrap();
    let keys = install.keys.iter().map(|(role, it)| format!("HANDOFFD_{}_KEY={}\n", role.to_uppercase(), it.key));
    std::fs::create_dir(home.path().join("handoffd")).unwrap();
    std::fs::write(home.path().join("handoffd/keys.env"), keys.collect::<String>()).unwrap();

    let (_, rest) = include_str!("../../README.md").split_once("```bash\n").unwrap();
    let lines = rest.split_once("```").unwrap().0.replace("http://127.0.0.1:8080", &install.admin().base);
    let mut bash = std::process::Command::new("bash");
    bash.env_clear().env("XDG_DATA_HOME", home.path()).env("PATH", std::env::var_os("PATH").unwrap());
    tokio::task::spawn_blocking(move || bash.args(["-euc", &lines]).output()).await.unwrap().unwrap();
    assert_eq!(install.admin().ticket("T-1842").await["human_took_over"], true);

    play(&install).await;
}

#[tokio::test]
async fn each_dialect_has_the_fields_of_its_schema() {
    let install = Install::empty().await;
    install.admin().desk("refunds", serde_json::json!({})).await;
    let spec: Value = yaml_serde::from_str(&handoffd::api::openapi_yaml()).unwrap();
    let dialects = ["openai", "openai-chat", "anthropic", "gemini"];
    for (dialect, name) in dialects.into_iter().zip(["OpenaiTool", "OpenaiChatTool", "AnthropicTool", "GeminiTool"]) {
        let tools = install.admin().get(&format!("/v1/tools?dialect={dialect}")).await.expect(200);
        let fields: Value = tools[0].as_object().unwrap().keys().cloned().collect();
        assert_eq!(fields, spec["components"]["schemas"][name]["required"], "{dialect}");
    }
}
