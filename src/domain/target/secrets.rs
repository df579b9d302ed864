//! Lists, redacts and clears the secrets in a target's settings.

use super::{Channel, Connector, Target};

/// A shorter part of a URL is an ordinary word such as `hooks`, not a credential.
const MIN_CREDENTIAL_LENGTH: usize = 8;

impl Target {
    pub fn secrets_mut(&mut self) -> Vec<&mut String> {
        match &mut self.channel {
            Channel::Subscription(it) => {
                let retiring = it.retiring.iter_mut().map(|(secret, _)| secret);
                [&mut it.url, &mut it.secret].into_iter().chain(retiring).map(|secret| &mut secret.0).collect()
            }
            Channel::Connector(it) => it.credentials().into_iter().flatten().map(|secret| &mut secret.0).collect(),
        }
    }

    /// Removes this target's secrets from a receiver's response. Each part of a URL is removed separately, because
    /// error pages often quote only the path.
    pub fn redact(mut self, response: String) -> String {
        let secrets = self.secrets_mut();
        let parts = secrets.iter().flat_map(|secret| secret.split(['/', '?', '&', '=', ':', '@']));
        parts
            .filter(|part| part.len() >= MIN_CREDENTIAL_LENGTH)
            .fold(response, |text, part| text.replace(part, "[secret]"))
    }
}

impl Connector {
    fn credentials(&mut self) -> [&mut Option<super::Secret>; 3] {
        [&mut self.settings.client_secret, &mut self.settings.token, &mut self.settings.callback_secret]
    }

    /// Clears the credentials. Also clears `reply_as`, so that no reply is routed to a connector that cannot send it.
    pub fn forget_credentials(&mut self) {
        for credential in self.credentials() {
            *credential = None;
        }
        self.settings.reply_as = None;
    }
}
