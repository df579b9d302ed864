//! A write refuses a query parameter that it does not know.

use serde_json::{Value, json};

use crate::support::{Answer, App, handoff};

#[tokio::test]
async fn every_write_refuses_a_parameter_that_it_does_not_know() {
    let app = App::start().await;
    let spec: Value = yaml_serde::from_str(&handoffd::api::openapi_yaml()).unwrap();
    let with_dry_run = ["put /v1/desks", "put /v1/desks/{desk}", "post /v1/desks/{desk}/handoffs"];
    let log = app.admin.all("/v1/audit").await;
    for (route, item) in spec["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys().filter(|method| !["get", "head"].contains(&method.as_str())) {
            let name = if with_dry_run.contains(&&*format!("{method} {route}")) { "dry" } else { "dry_run" };
            let path = format!("{}?{name}=true", route.replace("{desk}", "refunds").replace("{id}", "T-1"));
            let request = app.admin.request(method.to_uppercase().parse().unwrap(), &path);
            let answer = Answer::of(request.json(&json!({"name": "new", "role": "admin"}))).await;
            match route.ends_with("/callback") {
                true => assert_eq!(answer.status, 401, "{}", answer.text),
                false => assert_eq!(answer.refused(400, "bad_request")["errors"][0]["pointer"], format!("/{name}")),
            }
        }
    }
    assert_eq!(app.admin.all("/v1/audit").await, log);
}

#[tokio::test]
async fn the_refusal_tells_an_agent_whether_to_stop() {
    let app = App::start().await;
    app.agent.hand_off("refunds", handoff("T-1")).await.expect(201);
    for (id, must_stop) in [("T-1", true), ("T-2", false)] {
        for path in [format!("/v1/tickets/{id}/messages?x=1"), "/v1/desks/refunds/handoffs?x=1".into()] {
            assert_eq!(app.agent.post(&path, handoff(id)).await.expect(400)["agent_must_stop"], must_stop, "{path}");
        }
    }
}
