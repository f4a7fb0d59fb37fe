-- The same table as in a project's database, since `Leases` works on both.
CREATE TABLE leases (
    name TEXT PRIMARY KEY,
    generation INTEGER NOT NULL,
    owner TEXT,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    mark TEXT NOT NULL,
    expires_at REAL NOT NULL
);

CREATE TABLE facts (
    channel TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (channel, key)
);
