CREATE TABLE doctors (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  field TEXT NOT NULL,
  fee INTEGER NOT NULL,
  pager TEXT
);
INSERT INTO doctors VALUES
  (1, 'Adler', 'skin', 80, 'P1'),
  (2, 'Bose', 'heart', 150, NULL),
  (3, 'Chen', 'eyes', 95, 'P3'),
  (4, 'Diaz', 'heart', 120, 'P4'),
  (5, 'Ekman', 'skin', 70, NULL),
  (6, 'Banda', 'heart', 200, 'P6');

CREATE TABLE patients (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  city TEXT NOT NULL,
  age INTEGER NOT NULL,
  allergy TEXT,
  doctor_id INTEGER NOT NULL REFERENCES doctors (id)
);
INSERT INTO patients VALUES
  (1, 'Lars', 'Oslo', 65, 'nuts', 2),
  (2, 'Mei', 'Bergen', 8, NULL, 3),
  (3, 'Nora', 'Oslo', 41, NULL, 1),
  (4, 'Olaf', 'Molde', 77, 'pollen', 2),
  (5, 'Petra', 'Bergen', 30, 'latex', 4),
  (6, 'Lena', 'Oslo', 18, NULL, 1),
  (7, 'Rolf', 'Molde', 54, NULL, 6),
  (8, 'Sara', 'Oslo', 25, 'nuts', 3);
