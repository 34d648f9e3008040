CREATE TABLE agents (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  office TEXT NOT NULL,
  bonus INTEGER NOT NULL,
  website TEXT
);
INSERT INTO agents VALUES
  (1, 'Mona', 'central', 900, 'mona.example'),
  (2, 'Ned', 'harbor', 400, NULL),
  (3, 'Olga', 'central', 650, NULL),
  (4, 'Paul', 'uptown', 1200, 'paul.example'),
  (5, 'Milo', 'harbor', 300, 'milo.example'),
  (6, 'Ruth', 'central', 500, NULL);

CREATE TABLE flats (
  id INTEGER PRIMARY KEY,
  street TEXT NOT NULL,
  heating TEXT NOT NULL,
  rent INTEGER NOT NULL,
  size INTEGER NOT NULL,
  agent_id INTEGER NOT NULL REFERENCES agents (id)
);
INSERT INTO flats VALUES
  (1, 'Mill Lane', 'gas', 800, 55, 1),
  (2, 'King Road', 'electric', 1200, 70, 4),
  (3, 'Park Lane', 'gas', 1500, 95, 4),
  (4, 'Dock Row', 'oil', 600, 40, 2),
  (5, 'Hill Road', 'gas', 950, 60, 3),
  (6, 'Bay Walk', 'electric', 700, 35, 5),
  (7, 'Elm Court', 'solar', 1000, 80, 1);
