CREATE TABLE cars (
  id INTEGER PRIMARY KEY,
  owner TEXT NOT NULL,
  fuel TEXT NOT NULL,
  year INTEGER NOT NULL,
  mileage INTEGER NOT NULL,
  color TEXT
);
INSERT INTO cars VALUES
  (1, 'Grace', 'petrol', 2012, 90000, 'red'),
  (2, 'Hugo', 'diesel', 2018, 60000, NULL),
  (3, 'Iris', 'electric', 2022, 12000, 'white'),
  (4, 'Gavin', 'petrol', 2005, 150000, 'blue'),
  (5, 'Jamal', 'diesel', 2015, 110000, NULL),
  (6, 'Kate', 'petrol', 2020, 30000, 'red');

CREATE TABLE mechanics (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  shift TEXT NOT NULL,
  wage INTEGER NOT NULL
);
INSERT INTO mechanics VALUES
  (1, 'Otto', 'day', 24),
  (2, 'Pam', 'night', 30),
  (3, 'Quinn', 'day', 18),
  (4, 'Rosa', 'weekend', 27),
  (5, 'Stan', 'night', 21),
  (6, 'Tara', 'day', 35);

CREATE TABLE repairs (
  id INTEGER PRIMARY KEY,
  car_id INTEGER NOT NULL REFERENCES cars (id),
  mechanic_id INTEGER NOT NULL REFERENCES mechanics (id),
  part TEXT NOT NULL,
  cost INTEGER NOT NULL
);
INSERT INTO repairs VALUES
  (1, 4, 1, 'brake', 200),
  (2, 1, 2, 'clutch', 650),
  (3, 4, 2, 'tire', 80),
  (4, 5, 6, 'brake', 240),
  (5, 2, 3, 'tire', 100),
  (6, 4, 1, 'engine', 1500),
  (7, 1, 4, 'brake', 180);
