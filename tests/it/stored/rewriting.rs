//! A stored field that has a default can be renamed without any error, and many show in no answer. So the service is
//! made to read the stored JSON and write it again, and nothing may be missing afterwards.

use chrono::TimeDelta;
use handoffd::config::Config;
use regex::Regex;
use serde_json::Value;

use super::{assert_holds, folders, load};
use crate::support::{SECRET_KEY, eventually, serve};

#[tokio::test]
async fn every_stored_ticket_and_target_is_written_again_whole() {
    let secret = Regex::new(r#""aes256gcm:[^"]*""#).unwrap();
    for folder in folders() {
        let (database, clock, _) = load(&folder).await;
        // A ticket that wakes is stored again, and with the clock set back none of its timers is due.
        clock.advance(-TimeDelta::seconds(30));
        let wake = "create table old_tickets as select id, revision, state from tickets;
                    create table old_targets as select id, settings from targets;
                    update tickets set wake_at = 'epoch'";
        database.execute(wake).await;
        // A change of key stores every target again.
        let change_key = |config: &mut Config| {
            config.old_secret_key = Some(SECRET_KEY.into());
            config.secret_key = Some("another-secret-key-for-the-tests-only".into());
        };
        serve(&database, &clock, change_key).await;
        let asleep = "select count(*) from tickets join old_tickets using (id, revision)";
        eventually("every ticket is stored again", async || (database.count(asleep).await == 0).then_some(())).await;

        // The first release's targets are left out, since migrations and the encryption change them.
        let pairs = "select id, new.state, old.state from old_tickets old left join tickets new using (id) union all
                     select id::text, new.settings, old.settings from old_targets old left join targets new using (id)
                     where strpos(old.settings, 'aes256gcm:') > 0";
        let pairs: Vec<(String, String, String)> =
            sqlx::query_as(pairs).fetch_all(&mut database.connect().await).await.unwrap();
        let read = |json: &str| serde_json::from_str::<Value>(&secret.replace_all(json, "true")).unwrap();
        for (id, new, old) in pairs {
            assert_holds(&read(&new), &read(&old), &format!("{} {id} ", folder.display()));
        }
    }
}
