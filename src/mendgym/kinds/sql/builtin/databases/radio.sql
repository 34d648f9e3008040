CREATE TABLE hosts (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  slot TEXT NOT NULL,
  followers INTEGER NOT NULL,
  nickname TEXT
);
INSERT INTO hosts VALUES
  (1, 'Tom', 'morning', 900, 'Early'),
  (2, 'Una', 'evening', 400, NULL),
  (3, 'Vera', 'morning', 1500, 'Vee'),
  (4, 'Will', 'night', 250, NULL),
  (5, 'Tina', 'evening', 700, 'Tee'),
  (6, 'Zack', 'morning', 100, NULL);

CREATE TABLE podcasts (
  id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  topic TEXT NOT NULL,
  minutes INTEGER NOT NULL,
  plays INTEGER NOT NULL,
  host_id INTEGER NOT NULL REFERENCES hosts (id)
);
INSERT INTO podcasts VALUES
  (1, 'Daily Brief', 'news', 15, 800, 3),
  (2, 'Goal Talk', 'sport', 60, 450, 1),
  (3, 'Star Talk', 'science', 45, 620, 5),
  (4, 'World Now', 'news', 30, 300, 3),
  (5, 'Late Jazz', 'music', 90, 120, 4),
  (6, 'City Desk', 'news', 20, 500, 2),
  (7, 'Half Time', 'sport', 40, 210, 1);
