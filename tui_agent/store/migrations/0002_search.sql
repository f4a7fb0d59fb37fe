-- One row for each message; its rowid is the seq of its event.
CREATE VIRTUAL TABLE messages USING fts5 (
    words,
    session_id UNINDEXED,
    tokenize = 'unicode61 remove_diacritics 2',
    columnsize = 0
);
