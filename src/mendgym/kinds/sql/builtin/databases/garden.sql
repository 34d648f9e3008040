CREATE TABLE beds (
  id INTEGER PRIMARY KEY,
  label TEXT NOT NULL,
  soil TEXT NOT NULL,
  area INTEGER NOT NULL,
  fence TEXT
);
INSERT INTO beds VALUES
  (1, 'North', 'clay', 12, 'wood'),
  (2, 'Pond', 'sand', 8, NULL),
  (3, 'Gate', 'loam', 20, 'wire'),
  (4, 'Shed', 'clay', 5, NULL),
  (5, 'South', 'loam', 15, 'wood'),
  (6, 'Hill', 'clay', 30, 'stone');

CREATE TABLE plants (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  color TEXT NOT NULL,
  height INTEGER NOT NULL,
  bed_id INTEGER NOT NULL REFERENCES beds (id),
  scent TEXT
);
INSERT INTO plants VALUES
  (1, 'Tulip', 'red', 40, 1, NULL),
  (2, 'Rose', 'red', 90, 3, 'sweet'),
  (3, 'Daisy', 'white', 15, 1, NULL),
  (4, 'Lily', 'white', 70, 2, 'heavy'),
  (5, 'Sage', 'purple', 50, 5, 'herbal'),
  (6, 'Poppy', 'red', 60, 3, NULL),
  (7, 'Sunflower', 'yellow', 180, 6, NULL),
  (8, 'Primrose', 'yellow', 10, 3, 'faint');
