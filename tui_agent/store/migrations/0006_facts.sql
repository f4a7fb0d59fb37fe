-- What the owner of a channel remembers, as JSON. Only the user's `channels.db` has rows here.
CREATE TABLE facts (
    channel TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (channel, key)
);
