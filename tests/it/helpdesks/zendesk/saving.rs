use serde_json::json;

use super::{
    Connected, Zendesk,
    simulator::{
        CLIENT_SECRET,
        account::{CUSTOMER, DELETED_GROUP, LIGHT_AGENT, OWN_USER},
    },
};
use crate::{
    helpdesks::{
        simulator::{CALLBACK_SECRET, Simulator},
        unconnected,
    },
    support::with,
};

#[tokio::test]
async fn a_saved_connector_knows_its_user_and_shows_no_secret() {
    let Connected { app, path, .. } = Connected::start().await;
    assert_eq!(app.admin.get(&path).await.json["own_user_id"], OWN_USER.to_string());
    for path in [&path, "/v1/connectors"] {
        let shown = app.admin.get(path).await.text;
        assert!([CLIENT_SECRET, CALLBACK_SECRET, "access-token"].iter().all(|secret| !shown.contains(secret)));
    }
}

#[tokio::test]
async fn saving_says_what_is_wrong() {
    let (app, zendesk) = unconnected::<Zendesk>().await;
    let refused = async |changes, cause: &str| {
        let answer = app.admin.post("/v1/connectors", with(zendesk.settings(), changes)).await;
        assert!(answer.status == 422 && answer.text.contains(cause), "{}", answer.text);
        assert!(!answer.text.contains(CLIENT_SECRET));
    };
    refused(json!({"/client_id": "another"}), "credentials were refused").await;
    refused(json!({"/desks/billing": "999"}), "no group 999").await;
    refused(json!({"/desks/billing": DELETED_GROUP.to_string()}), "no group 5").await;
    refused(json!({"/reply_as": "999"}), "no active user").await;
    refused(json!({"/reply_as": CUSTOMER.to_string()}), "is an end user").await;
    refused(json!({"/reply_as": LIGHT_AGENT.to_string()}), "cannot comment in public").await;
    zendesk.account().me = Some(CUSTOMER);
    refused(json!({}), "act as an end user").await;
    zendesk.account().me = None;
    refused(json!({}), "no user").await;
    zendesk.account().scope = "read";
    refused(json!({}), "scope write").await;
    assert!(app.admin.all("/v1/connectors").await.is_empty());
}

#[tokio::test]
async fn one_token_serves_until_it_is_revoked() {
    let it = Connected::start().await;
    it.handed_off().await;
    assert_eq!(it.helpdesk.account().tokens_made, 1);
    it.helpdesk.account().valid_tokens.clear();
    let ticket = it.handed_off().await;
    assert_eq!(it.helpdesk.screen(ticket).notes.len(), 1);
    assert_eq!(it.helpdesk.account().tokens_made, 2);
}

#[tokio::test]
async fn an_expired_token_is_renewed_before_it_is_refused() {
    let it = Connected::start().await;
    it.helpdesk.account().token_life = 0;
    it.app.admin.post(&format!("{}/test", it.path), json!({})).await.expect(200);
    it.helpdesk.account().valid_tokens.clear();
    let ticket = it.handed_off().await;
    assert_eq!(it.helpdesk.screen(ticket).notes.len(), 1);
    assert_eq!(it.helpdesk.account().refused_calls, 0);
}
