CREATE TABLE films (
  id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  genre TEXT NOT NULL,
  year INTEGER NOT NULL,
  length INTEGER NOT NULL,
  award TEXT
);
INSERT INTO films VALUES
  (1, 'Blue Hour', 'drama', 2015, 120, 'Palm'),
  (2, 'Loose Ends', 'comedy', 2019, 95, NULL),
  (3, 'Deep Blue', 'horror', 2008, 88, NULL),
  (4, 'Far Shore', 'drama', 2021, 141, 'Bear'),
  (5, 'Two Left Feet', 'comedy', 2010, 100, NULL),
  (6, 'Embers', 'drama', 1999, 132, 'Lion'),
  (7, 'Attic', 'horror', 2023, 105, NULL);

CREATE TABLE halls (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  seats INTEGER NOT NULL,
  floor INTEGER NOT NULL
);
INSERT INTO halls VALUES
  (1, 'Ruby', 200, 1),
  (2, 'Jade', 80, 2),
  (3, 'Amber', 120, 1),
  (4, 'Onyx', 45, 3),
  (5, 'Pearl', 150, 2),
  (6, 'Coral', 60, 1);

CREATE TABLE shows (
  id INTEGER PRIMARY KEY,
  film_id INTEGER NOT NULL REFERENCES films (id),
  hall_id INTEGER NOT NULL REFERENCES halls (id),
  day TEXT NOT NULL,
  price INTEGER NOT NULL
);
INSERT INTO shows VALUES
  (1, 4, 1, 'Friday', 12),
  (2, 2, 3, 'Friday', 9),
  (3, 4, 2, 'Sunday', 14),
  (4, 7, 4, 'Monday', 6),
  (5, 1, 1, 'Sunday', 10),
  (6, 2, 5, 'Friday', 8),
  (7, 3, 2, 'Monday', 7);
