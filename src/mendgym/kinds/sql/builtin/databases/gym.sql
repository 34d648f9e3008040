CREATE TABLE coaches (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  sport TEXT NOT NULL,
  salary INTEGER NOT NULL
);
INSERT INTO coaches VALUES
  (1, 'Rita', 'yoga', 2800),
  (2, 'Sam', 'boxing', 3500),
  (3, 'Uma', 'yoga', 3000),
  (4, 'Viktor', 'rowing', 2400),
  (5, 'Wen', 'boxing', 4100),
  (6, 'Ravi', 'yoga', 2600);

CREATE TABLE members (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  tier TEXT NOT NULL,
  age INTEGER NOT NULL,
  email TEXT,
  coach_id INTEGER NOT NULL REFERENCES coaches (id)
);
INSERT INTO members VALUES
  (1, 'Jon', 'gold', 30, 'jon@mail.example', 2),
  (2, 'Kira', 'basic', 22, NULL, 1),
  (3, 'Leo', 'basic', 45, 'leo@mail.example', 2),
  (4, 'Mina', 'silver', 37, 'mina@mail.example', 5),
  (5, 'Jade', 'gold', 58, NULL, 3),
  (6, 'Nils', 'basic', 18, 'nils@mail.example', 1),
  (7, 'Opal', 'silver', 27, NULL, 2);

CREATE TABLE visits (
  id INTEGER PRIMARY KEY,
  member_id INTEGER NOT NULL REFERENCES members (id),
  room TEXT NOT NULL,
  minutes INTEGER NOT NULL
);
INSERT INTO visits VALUES
  (1, 1, 'pool', 45),
  (2, 3, 'studio', 60),
  (3, 1, 'sauna', 20),
  (4, 5, 'pool', 30),
  (5, 2, 'studio', 90),
  (6, 4, 'pool', 75),
  (7, 1, 'studio', 50);
