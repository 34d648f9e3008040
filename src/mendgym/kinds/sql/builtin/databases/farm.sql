CREATE TABLE barns (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  material TEXT NOT NULL,
  capacity INTEGER NOT NULL,
  built INTEGER NOT NULL
);
INSERT INTO barns VALUES
  (1, 'Oak', 'wood', 40, 1985),
  (2, 'Mill', 'brick', 25, 1960),
  (3, 'Creek', 'steel', 80, 2012),
  (4, 'Meadow', 'wood', 15, 2000),
  (5, 'Ridge', 'steel', 60, 2018),
  (6, 'Elm', 'wood', 30, 1994);

CREATE TABLE animals (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  species TEXT NOT NULL,
  weight INTEGER NOT NULL,
  tag TEXT,
  barn_id INTEGER NOT NULL REFERENCES barns (id)
);
INSERT INTO animals VALUES
  (1, 'Bella', 'cow', 620, 'C1', 3),
  (2, 'Pip', 'goat', 45, NULL, 1),
  (3, 'Dot', 'sheep', 70, 'S4', 1),
  (4, 'Bruno', 'cow', 710, 'C2', 3),
  (5, 'Hazel', 'goat', 60, 'G7', 2),
  (6, 'Fern', 'sheep', 82, NULL, 5),
  (7, 'Basil', 'pig', 150, 'P3', 6),
  (8, 'Clover', 'goat', 38, NULL, 1);
