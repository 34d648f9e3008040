CREATE TABLE cakes (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  flavor TEXT NOT NULL,
  price INTEGER NOT NULL,
  topping TEXT
);
INSERT INTO cakes VALUES
  (1, 'Cloud', 'lemon', 18, 'cream'),
  (2, 'Midnight', 'cocoa', 30, 'nuts'),
  (3, 'Sunny', 'lemon', 12, NULL),
  (4, 'Velvet', 'cherry', 25, 'cream'),
  (5, 'Marble', 'cocoa', 20, NULL),
  (6, 'Crown', 'vanilla', 42, 'berries'),
  (7, 'Mocha', 'cocoa', 15, 'sugar');

CREATE TABLE buyers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  town TEXT NOT NULL,
  age INTEGER NOT NULL,
  phone TEXT
);
INSERT INTO buyers VALUES
  (1, 'Ada', 'Leeds', 34, '555-01'),
  (2, 'Boris', 'York', 61, NULL),
  (3, 'Carla', 'Leeds', 25, '555-03'),
  (4, 'Dev', 'Bath', 40, '555-04'),
  (5, 'Anita', 'York', 19, NULL),
  (6, 'Femi', 'Leeds', 52, '555-06');

CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  cake_id INTEGER NOT NULL REFERENCES cakes (id),
  buyer_id INTEGER NOT NULL REFERENCES buyers (id),
  quantity INTEGER NOT NULL,
  status TEXT NOT NULL
);
INSERT INTO orders VALUES
  (1, 2, 1, 2, 'paid'),
  (2, 1, 3, 1, 'open'),
  (3, 2, 4, 5, 'paid'),
  (4, 6, 1, 3, 'void'),
  (5, 4, 2, 1, 'paid'),
  (6, 2, 3, 4, 'open'),
  (7, 1, 1, 6, 'paid'),
  (8, 5, 6, 2, 'open');
