CREATE TABLE authors (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  country TEXT NOT NULL,
  born INTEGER NOT NULL,
  website TEXT
);
INSERT INTO authors VALUES
  (1, 'Okafor', 'Ghana', 1961, 'oka.example'),
  (2, 'Lind', 'Sweden', 1948, NULL),
  (3, 'Moreau', 'France', 1975, 'mor.example'),
  (4, 'Berg', 'Sweden', 1983, NULL),
  (5, 'Silva', 'Brazil', 1970, 'sil.example'),
  (6, 'Marchand', 'France', 1990, 'mar.example');

CREATE TABLE books (
  id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  genre TEXT NOT NULL,
  pages INTEGER NOT NULL,
  author_id INTEGER NOT NULL REFERENCES authors (id)
);
INSERT INTO books VALUES
  (1, 'Salt Road', 'travel', 210, 1),
  (2, 'The Thaw', 'crime', 340, 2),
  (3, 'Night Ferry', 'crime', 300, 2),
  (4, 'Small Rain', 'poetry', 88, 3),
  (5, 'The Orchard', 'drama', 455, 5),
  (6, 'Red Dust', 'travel', 150, 1),
  (7, 'Cold Case', 'crime', 275, 4);

CREATE TABLE loans (
  id INTEGER PRIMARY KEY,
  book_id INTEGER NOT NULL REFERENCES books (id),
  reader TEXT NOT NULL,
  days INTEGER NOT NULL,
  fine INTEGER
);
INSERT INTO loans VALUES
  (1, 2, 'Ivy', 14, NULL),
  (2, 2, 'Omar', 30, 4),
  (3, 5, 'Ivy', 21, 2),
  (4, 1, 'Tess', 7, NULL),
  (5, 3, 'Omar', 10, NULL),
  (6, 7, 'Ivy', 45, 9),
  (7, 1, 'Noah', 28, 3);
