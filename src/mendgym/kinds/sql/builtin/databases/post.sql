CREATE TABLE couriers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  vehicle TEXT NOT NULL,
  rating INTEGER NOT NULL,
  radio TEXT
);
INSERT INTO couriers VALUES
  (1, 'Abe', 'bike', 7, NULL),
  (2, 'Bea', 'van', 9, 'R2'),
  (3, 'Cal', 'van', 5, 'R3'),
  (4, 'Dina', 'truck', 8, 'R4'),
  (5, 'Eli', 'bike', 10, NULL),
  (6, 'Dario', 'van', 4, NULL);

CREATE TABLE depots (
  id INTEGER PRIMARY KEY,
  town TEXT NOT NULL,
  region TEXT NOT NULL,
  staff INTEGER NOT NULL
);
INSERT INTO depots VALUES
  (1, 'Newport', 'west', 12),
  (2, 'Ashby', 'north', 5),
  (3, 'Stockport', 'north', 20),
  (4, 'Dover', 'south', 8),
  (5, 'Ely', 'east', 3),
  (6, 'Hove', 'south', 15);

CREATE TABLE parcels (
  id INTEGER PRIMARY KEY,
  courier_id INTEGER NOT NULL REFERENCES couriers (id),
  depot_id INTEGER NOT NULL REFERENCES depots (id),
  weight INTEGER NOT NULL,
  status TEXT NOT NULL,
  note TEXT
);
INSERT INTO parcels VALUES
  (1, 2, 3, 10, 'sent', 'fragile'),
  (2, 1, 1, 2, 'held', NULL),
  (3, 4, 3, 35, 'sent', NULL),
  (4, 2, 4, 5, 'lost', 'urgent'),
  (5, 5, 2, 1, 'sent', NULL),
  (6, 3, 1, 18, 'held', 'cold'),
  (7, 2, 6, 12, 'sent', NULL);
