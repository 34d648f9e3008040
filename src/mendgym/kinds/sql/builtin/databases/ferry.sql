CREATE TABLE boats (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  flag TEXT NOT NULL,
  seats INTEGER NOT NULL,
  speed INTEGER NOT NULL,
  cafe TEXT
);
INSERT INTO boats VALUES
  (1, 'Sea Lark', 'Malta', 300, 22, 'Galley'),
  (2, 'Tern', 'Greece', 120, 30, NULL),
  (3, 'Sea Otter', 'Greece', 450, 18, 'Anchor'),
  (4, 'Puffin', 'Norway', 80, 26, NULL),
  (5, 'Marlin', 'Greece', 200, 35, 'Deck'),
  (6, 'Heron', 'Malta', 150, 15, NULL);

CREATE TABLE trips (
  id INTEGER PRIMARY KEY,
  boat_id INTEGER NOT NULL REFERENCES boats (id),
  port TEXT NOT NULL,
  fare INTEGER NOT NULL,
  delay INTEGER
);
INSERT INTO trips VALUES
  (1, 3, 'Naxos', 40, 10),
  (2, 1, 'Gozo', 15, NULL),
  (3, 3, 'Paros', 35, 25),
  (4, 2, 'Naxos', 55, NULL),
  (5, 5, 'Milos', 60, 5),
  (6, 1, 'Gozo', 20, NULL),
  (7, 4, 'Naxos', 45, 40),
  (8, 3, 'Paros', 30, NULL);
