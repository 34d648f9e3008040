CREATE TABLE players (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  city TEXT NOT NULL,
  rating INTEGER NOT NULL,
  title TEXT
);
INSERT INTO players VALUES
  (1, 'Anya', 'Riga', 2300, 'master'),
  (2, 'Bo', 'Porto', 1500, NULL),
  (3, 'Cyrus', 'Riga', 1800, NULL),
  (4, 'Dalia', 'Cairo', 2100, 'expert'),
  (5, 'Amir', 'Cairo', 1650, NULL),
  (6, 'Freya', 'Riga', 2000, 'expert'),
  (7, 'Gus', 'Porto', 1200, NULL);

CREATE TABLE events (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  format TEXT NOT NULL,
  prize INTEGER NOT NULL
);
INSERT INTO events VALUES
  (1, 'Spring Open', 'rapid', 500),
  (2, 'City Cup', 'blitz', 200),
  (3, 'Winter Open', 'classic', 1000),
  (4, 'Club Night', 'blitz', 50),
  (5, 'Youth Cup', 'rapid', 300),
  (6, 'Speed Gala', 'blitz', 750);

CREATE TABLE games (
  id INTEGER PRIMARY KEY,
  player_id INTEGER NOT NULL REFERENCES players (id),
  event_id INTEGER NOT NULL REFERENCES events (id),
  moves INTEGER NOT NULL,
  result TEXT NOT NULL
);
INSERT INTO games VALUES
  (1, 1, 3, 40, 'win'),
  (2, 4, 1, 62, 'draw'),
  (3, 2, 2, 18, 'loss'),
  (4, 1, 1, 35, 'win'),
  (5, 6, 3, 80, 'draw'),
  (6, 3, 6, 25, 'win'),
  (7, 5, 2, 51, 'loss'),
  (8, 4, 5, 30, 'win');
