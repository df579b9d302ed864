-- SQL has no key, so the start encrypts these, in the transaction that migrates. A version that
-- would take the encrypted text for the secret itself refuses a database with this migration.
comment on column targets.settings is 'JSON whose secrets are encrypted';
comment on column unsent_replies.body is 'Encrypted';
comment on column deliveries.answer is 'Encrypted, since a receiver may quote its URL or a token';
