//! A set-up script that is run more than once.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    deliveries::{self, receiver::Receiver},
    support::{App, Client},
};

#[tokio::test]
async fn racing_repeats_make_one_of_each_and_get_the_same_secret() {
    let (app, receiver) = (deliveries::app().await, Receiver::start().await);
    for (path, body, other, secret, count) in [
        ("/v1/keys", json!({"name": "bot", "role": "agent"}), json!({"name": "bot", "role": "admin"}), "key", 3),
        (
            "/v1/subscriptions",
            json!({"kind": "webhook", "url": receiver.url}),
            json!({"kind": "slack", "url": receiver.url}),
            "secret",
            1,
        ),
    ] {
        let answers = join_all((0..6).map(|_| app.admin.keyed("setup", path, body.clone()))).await;
        let made: Vec<_> = answers.into_iter().map(|answer| answer.expect(201)).collect();
        assert!(made[0][secret].is_string());
        assert!(made.iter().all(|it| it["id"] == made[0]["id"] && it[secret] == made[0][secret]), "{made:?}");
        app.admin.keyed("setup", path, other).await.refused(409, "idempotency_conflict");
        app.helpdesk.keyed("setup", path, body.clone()).await.refused(403, "forbidden");
        assert_eq!(app.admin.all(path).await.len(), count);

        app.admin.delete(&format!("{path}/{}", made[0]["id"].as_str().unwrap())).await.expect(204);
        app.admin.keyed("setup", path, body).await.refused(409, "idempotency_conflict");
    }
}

#[tokio::test]
async fn a_repeat_gives_a_working_key_or_says_why_not() {
    let app = App::start().await;
    let make = async |admin: &Client| {
        admin.keyed("bot", "/v1/keys", json!({"name": "bot", "role": "agent"})).await.expect(201)
    };
    let made = make(&app.admin).await;
    let reordered = json!({"role": "agent", "name": "bot"});
    assert_eq!(app.replica().await.keyed("bot", "/v1/keys", reordered).await.expect(201), made);
    let is_withheld = |answer: Value, reason: &str| {
        answer["id"] == made["id"] && answer["key"].is_null() && answer["notice"].as_str().unwrap().contains(reason)
    };
    assert!(is_withheld(make(&app.admin.new_key("colleague", "admin", &[]).await).await, "another admin key"));

    let path = format!("/v1/keys/{}/rotate", made["id"].as_str().unwrap());
    let rotated = app.admin.keyed("bot", &path, json!({"grace": "0s"})).await.expect(200);
    let key = rotated["key"].as_str().unwrap();
    assert_eq!(app.admin.keyed("bot", &path, json!({"grace": "0s"})).await.expect(200)["key"], key);
    Client::new(&app.admin.base, key).get("/v1/desks").await.expect(200);
    assert!(is_withheld(make(&app.admin).await, "rotated"));
    assert!(!app.database.holds(key.trim_start_matches("hd_agent_")));
}
