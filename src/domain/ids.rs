//! Ticket and desk ids, and the digest that fingerprints a request.

use std::{borrow::Borrow, fmt, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;
use uuid::Uuid;

macro_rules! text_id {
    ($(#[$attribute:meta])* $name:ident) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
        $(#[$attribute])*
        pub struct $name(Arc<str>);

        impl $name {
            /// Skips validation. Use it for an id that was validated before it was stored, or that is only looked up.
            pub fn unchecked(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                self
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self)
            }
        }
    };
}

text_id! {
    /// The caller's own ticket id: opaque, case-sensitive, 1 to 512 characters.
    #[schema(value_type = String, example = "T-1842")]
    TicketId
}

text_id! {
    /// Lower-case letters, digits, `-` and `_`, starting with a letter; at most 32.
    #[schema(value_type = String, example = "refunds")]
    DeskId
}

pub const TOOL_PREFIX: &str = "transfer_to_";

impl DeskId {
    /// The name of this desk's handoff tool. `-` becomes `_`, because some model APIs allow no `-` in a tool name.
    pub fn tool_name(&self) -> String {
        format!("{TOOL_PREFIX}{}", self.replace('-', "_"))
    }
}

/// The first 128 bits of a SHA-256 hash. It is a `Uuid` because Postgres stores that type most compactly.
pub type Digest = Uuid;

pub fn digest(value: &impl Serialize) -> Digest {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, value).expect("requests have string keys");
    Uuid::from_slice(&Sha256::digest(&json)[..16]).expect("16 bytes")
}
