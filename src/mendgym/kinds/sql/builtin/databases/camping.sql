CREATE TABLE sites (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  terrain TEXT NOT NULL,
  price INTEGER NOT NULL,
  shower TEXT
);
INSERT INTO sites VALUES
  (1, 'Pine Hollow', 'forest', 25, 'hot'),
  (2, 'Gull Bay', 'beach', 40, 'cold'),
  (3, 'High Camp', 'mountain', 10, NULL),
  (4, 'Pine Lake', 'forest', 30, NULL),
  (5, 'Dunes', 'beach', 35, 'hot'),
  (6, 'Fox Glen', 'forest', 18, NULL);

CREATE TABLE campers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  club TEXT NOT NULL,
  age INTEGER NOT NULL,
  phone TEXT
);
INSERT INTO campers VALUES
  (1, 'Alma', 'scouts', 16, NULL),
  (2, 'Ben', 'hikers', 35, '555-22'),
  (3, 'Cora', 'anglers', 62, '555-23'),
  (4, 'Dan', 'hikers', 28, NULL),
  (5, 'Esme', 'scouts', 21, '555-25'),
  (6, 'Finn', 'hikers', 47, '555-26');

CREATE TABLE bookings (
  id INTEGER PRIMARY KEY,
  site_id INTEGER NOT NULL REFERENCES sites (id),
  camper_id INTEGER NOT NULL REFERENCES campers (id),
  tents INTEGER NOT NULL,
  season TEXT NOT NULL
);
INSERT INTO bookings VALUES
  (1, 2, 4, 1, 'summer'),
  (2, 1, 1, 6, 'spring'),
  (3, 2, 2, 2, 'summer'),
  (4, 4, 3, 3, 'autumn'),
  (5, 3, 2, 1, 'summer'),
  (6, 1, 5, 4, 'summer'),
  (7, 5, 4, 2, 'spring');
