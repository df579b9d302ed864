use axum::http::StatusCode;
use serde_json::json;

use super::{
    Connected, Intercom,
    simulator::{TOKEN, Trap},
    workspace::{OPERATOR, OWN_USER},
};
use crate::{
    helpdesks::{
        simulator::{CALLBACK_SECRET, Simulator},
        unconnected,
    },
    support::{Answer, with},
};

#[tokio::test]
async fn saving_says_what_is_wrong() {
    let (app, intercom) = unconnected::<Intercom>().await;
    for (changes, forbidden, cause) in [
        (json!({"/token": "a-wrong-token"}), None, "credentials were refused"),
        (json!({"/desks/billing": "99"}), None, "no team 99 (desk billing)"),
        (json!({"/reply_as": "99"}), None, "no teammate 99 (reply_as)"),
        (json!({"/reply_as": OPERATOR.to_string()}), None, "a bot's reply to a mail is not sent"),
        (json!({}), Some("/teams"), "listing teams: HTTP 403"),
        (json!({}), Some("/conversations"), "lack the scope"),
    ] {
        if let Some(path) = forbidden {
            intercom.trap(path, Trap::Status(StatusCode::FORBIDDEN));
        }
        let answer = app.admin.post("/v1/connectors", with(intercom.settings(), changes)).await;
        assert!(answer.status == 422 && answer.text.contains(cause), "{}", answer.text);
        assert!(!answer.text.contains(TOKEN) && !answer.text.contains("a-wrong-token"));
    }
    assert!(app.admin.all("/v1/connectors").await.is_empty());
}

#[tokio::test]
async fn a_connector_hides_its_secrets_and_can_be_tested() {
    let Connected { app, helpdesk, path } = &Connected::start().await;
    assert_eq!(app.admin.get(path).await.expect(200)["own_user_id"], OWN_USER.to_string());
    assert_eq!(app.admin.post(&format!("{path}/test"), json!({})).await.expect(200)["ok"], true);
    helpdesk.server().token_is_revoked = true;
    let tested = app.admin.post(&format!("{path}/test"), json!({})).await;
    assert_eq!(tested.json["ok"], false);
    for Answer { text, .. } in [tested, app.admin.get(path).await, app.admin.get("/v1/connectors").await] {
        assert!(!text.contains(TOKEN) && !text.contains(CALLBACK_SECRET), "{text}");
    }
}

#[tokio::test]
async fn the_callback_url_passes_intercoms_validation() {
    let Connected { app, path, .. } = &Connected::start().await;
    Answer::of(app.admin.http.head(format!("{}{path}/callback", app.admin.base))).await.expect(200);
}
