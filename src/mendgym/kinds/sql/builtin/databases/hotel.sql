CREATE TABLE rooms (
  id INTEGER PRIMARY KEY,
  style TEXT NOT NULL,
  beds INTEGER NOT NULL,
  rate INTEGER NOT NULL,
  balcony TEXT
);
INSERT INTO rooms VALUES
  (1, 'single', 1, 60, NULL),
  (2, 'double', 2, 90, 'east'),
  (3, 'suite', 3, 220, 'south'),
  (4, 'double', 2, 100, NULL),
  (5, 'single', 1, 55, NULL),
  (6, 'suite', 4, 300, 'west'),
  (7, 'double', 3, 120, 'east');

CREATE TABLE guests (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  country TEXT NOT NULL,
  points INTEGER NOT NULL,
  phone TEXT
);
INSERT INTO guests VALUES
  (1, 'Hana', 'Japan', 500, '555-11'),
  (2, 'Marco', 'Italy', 120, NULL),
  (3, 'Elena', 'Spain', 860, '555-13'),
  (4, 'Kenji', 'Japan', 40, '555-14'),
  (5, 'Lucia', 'Italy', 300, NULL),
  (6, 'Mateo', 'Italy', 200, '555-16');

CREATE TABLE stays (
  id INTEGER PRIMARY KEY,
  room_id INTEGER NOT NULL REFERENCES rooms (id),
  guest_id INTEGER NOT NULL REFERENCES guests (id),
  nights INTEGER NOT NULL,
  month TEXT NOT NULL
);
INSERT INTO stays VALUES
  (1, 3, 1, 2, 'May'),
  (2, 2, 3, 7, 'June'),
  (3, 1, 2, 1, 'May'),
  (4, 3, 3, 4, 'July'),
  (5, 7, 5, 3, 'June'),
  (6, 6, 1, 10, 'May'),
  (7, 2, 4, 5, 'July');
