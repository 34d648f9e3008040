-- The tables are empty, so `mendgym tasks make` fills a copy.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, city TEXT, joined DATE);
CREATE TABLE products (
  id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  aisle TEXT NOT NULL CHECK (aisle IN ('tools', 'paint', 'garden')),
  price REAL NOT NULL CHECK (price > 0),
  stock INTEGER NOT NULL
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers,
  product_id INTEGER NOT NULL REFERENCES products,
  quantity INTEGER NOT NULL CHECK (quantity BETWEEN 1 AND 9),
  placed DATE NOT NULL
);
