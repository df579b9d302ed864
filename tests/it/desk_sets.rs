//! Many desks in one request, and dry runs.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, App, Client};

fn escalating(to: &str) -> Value {
    json!({"description": "A desk.", "sla": {"escalate_to": to}})
}

#[tokio::test]
async fn desks_are_planned_and_applied_in_any_order() {
    let app = App::start().await;
    let calendar = json!({"timezone": "UTC", "hours": {"mon": ["09:00-17:00"]}, "holidays": ["2027-12-24/2027-12-31"]});
    let last = json!({"description": "A desk.", "sla": {"calendar": calendar}});
    let set = json!({"desks": {"refunds": escalating("first"), "first": escalating("last"), "last": last}});
    let (before, log) = (app.admin.all("/v1/desks").await, app.admin.all("/v1/audit").await);
    let plan = app.admin.put("/v1/desks?dry_run=true", set.clone()).await.expect(200);
    assert_eq!(plan, json!({"created": ["first", "last"], "changed": ["refunds"], "unchanged": []}));
    for desk in ["refunds", "new"] {
        let path = format!("/v1/desks/{desk}?dry_run=true");
        assert_eq!(app.admin.put(&path, json!({"description": "Other."})).await.expect(200)["description"], "Other.");
    }
    assert_eq!((app.admin.all("/v1/desks").await, app.admin.all("/v1/audit").await), (before, log));

    assert_eq!(app.admin.put("/v1/desks", set).await.expect(200), plan);
    let fetched = app.admin.all("/v1/desks").await.into_iter();
    let fetched: Value = fetched.map(|desk| (desk["id"].as_str().unwrap().to_owned(), desk)).collect();
    let again = app.admin.put("/v1/desks", json!({"desks": fetched})).await.expect(200);
    assert_eq!(again, json!({"created": [], "changed": [], "unchanged": ["first", "last", "refunds"]}));
}

#[tokio::test]
async fn only_the_state_after_the_request_counts() {
    let app = App::start().await;
    app.admin.desk("old", json!({"default": true, "sla": {"escalate_to": "refunds"}})).await;
    let refunds = json!({"description": "A desk.", "default": true, "sla": {"escalate_to": "old"}});
    let swapped = json!({"desks": {"refunds": refunds, "old": {"description": "A desk."}}});
    assert_eq!(app.admin.put("/v1/desks", swapped).await.expect(200)["changed"], json!(["old", "refunds"]));
}

#[tokio::test]
async fn one_fault_stores_no_desk_and_all_are_named() {
    let app = App::start().await;
    let fine = json!({"description": "A desk."});
    let desks = json!({"a-b": fine, "a_b": fine, "Bad": fine, "bare": {}, "x": escalating("y"), "y": escalating("x"),
        "z": escalating("nowhere")});
    let problem = app.admin.put("/v1/desks", json!({"desks": desks})).await.refused(422, "invalid_request");
    let pointers: Vec<_> = problem["errors"].as_array().unwrap().iter().map(|it| it["pointer"].clone()).collect();
    let expected = ["a_b", "Bad", "bare/description", "x/sla/escalate_to", "y/sla/escalate_to", "z/sla/escalate_to"];
    assert_eq!(pointers, expected.map(|rest| format!("/desks/{rest}")));
    assert_eq!(app.admin.all("/v1/desks").await.len(), 1);
}

#[tokio::test]
async fn five_hundred_large_desks_can_be_fetched_and_put_back_as_indented_json() {
    let app = App::start().await;
    let hours: Value = ["mon", "tue", "wed", "thu", "fri"]
        .map(|day| (day, json!(["09:00-12:00", "13:00-17:00"])))
        .into_iter()
        .collect();
    let holidays: Vec<_> = (0..100).map(|index| format!("{}-12-24", 2027 + index)).collect();
    let desk = json!({"description": "Refunds above the cap. ".repeat(40), "conditions": ["The amount is above 200."],
        "sla": {"within": "4h", "calendar": {"timezone": "Europe/Berlin", "hours": hours, "holidays": holidays}}});
    let desks: Value = (1..500).map(|index| (format!("desk-{index}"), desk.clone())).collect();
    app.admin.put("/v1/desks", json!({"desks": desks})).await.expect(200);

    let fetched = app.admin.all("/v1/desks?limit=500").await.into_iter();
    let fetched: Value = fetched.map(|desk| (desk["id"].as_str().unwrap().to_owned(), desk)).collect();
    let file = serde_json::to_string_pretty(&json!({"desks": fetched})).unwrap();
    let put_file = |caller: &Client| Answer::of(caller.request(Method::PUT, "/v1/desks").body(file.clone()));
    assert_eq!(put_file(&app.admin).await.expect(200)["unchanged"].as_array().unwrap().len(), 500);
    put_file(&app.helpdesk).await.refused(413, "body_too_large");
}
