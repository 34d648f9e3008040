CREATE TABLE makers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  country TEXT NOT NULL,
  founded INTEGER NOT NULL,
  slogan TEXT
);
INSERT INTO makers VALUES
  (1, 'Brightco', 'Denmark', 1950, 'Play on'),
  (2, 'Woodle', 'Germany', 1921, NULL),
  (3, 'Zippy', 'China', 2004, 'Go fast'),
  (4, 'Bumble', 'Germany', 1988, NULL),
  (5, 'Kitely', 'China', 2015, 'Look up'),
  (6, 'Nook', 'Germany', 1975, 'Stay small');

CREATE TABLE toys (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  category TEXT NOT NULL,
  price INTEGER NOT NULL,
  stock INTEGER NOT NULL,
  maker_id INTEGER NOT NULL REFERENCES makers (id)
);
INSERT INTO toys VALUES
  (1, 'Race Car', 'vehicle', 15, 40, 3),
  (2, 'Rag Doll', 'doll', 22, 12, 4),
  (3, 'Maze', 'puzzle', 9, 60, 2),
  (4, 'Cable Car', 'vehicle', 48, 5, 1),
  (5, 'Cube', 'puzzle', 12, 25, 3),
  (6, 'Steam Train', 'vehicle', 75, 8, 2),
  (7, 'Pirate', 'doll', 30, 0, 1),
  (8, 'Jigsaw', 'puzzle', 18, 20, 6);
